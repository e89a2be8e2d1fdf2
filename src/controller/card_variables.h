#pragma once

#include <functional>
#include <string>
#include <vector>

#include "ads/variables.h"
#include "protocol/job.pb.h"

namespace roost::controller {

using ads::Variables;

/// Those that lead programs to the cards that the run has booked, and to no others.
Variables card_names(const protocol::Run& run, const protocol::Node& node);

/// What CUDA calls each of those within the run: its number, or its id if it has none.
std::vector<std::string> card_numbers(const protocol::Run& run, const protocol::Node& node);

/// Keeps TensorFlow and JAX from taking a card's memory before they need it, unless the variables already
/// say otherwise.
void restrain_frameworks(Variables& variables, const protocol::Run& run);

/// Takes out what suited only the cards of the job from which this one was submitted.
void forget_cards(Variables& variables);

}  // namespace roost::controller
