#pragma once

#include "controller/effects.h"
#include "controller/queue.h"

// The sets in the queue, from memory: the store would have to read them all.
namespace roost::controller {

protocol::QueuePage page_of(const Queue& queue, const Asker& asker, const protocol::ListQueue& request);

/// Whether the request is for the children of a set, which the next function answers.
bool asks_for_children(const protocol::ListSets& request);
protocol::Sets children_in(const Queue& queue, const protocol::ListSets& request);

}  // namespace roost::controller
