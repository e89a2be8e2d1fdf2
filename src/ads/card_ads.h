#pragma once

#include <string>
#include <vector>

#include "classad/ad.h"
#include "protocol/job.pb.h"

namespace roost::ads {

using CardIds = google::protobuf::RepeatedPtrField<std::string>;

/// What `require_gpus` is tested against, under HTCondor's names. A property that is unknown is left out.
classad::Ad card_ad(const protocol::Card& card);

/// In the booking's order. One that the node no longer lists has nothing but its id.
std::vector<protocol::Card> booked_cards(const protocol::Run& run, const protocol::Node& node);

/// Puts a slot's cards in its ad: each as a nested ad, and the properties on which they all agree.
void describe_cards(classad::Ad& slot, const protocol::Node& node, const CardIds& ids);

/// Sets AvailableGPUs, whose items refer to those nested ads.
void offer_cards(classad::Ad& slot, const CardIds& ids);

}  // namespace roost::ads
