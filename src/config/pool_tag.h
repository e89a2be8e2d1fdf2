#pragma once

#include <string>
#include <string_view>

#include "config/home.h"

// Users' files are named by job, and every pool numbers its jobs from 1. So a home that has joined a pool has
// a tag for it, which anyone can read, and which goes into the name of their folder.
namespace roost::config {

/// Such as `-3fa85f64`. Empty for the home's own pool.
std::string pool_tag(const Home& home);

/// `pin` is that of the pool's invitations.
void set_pool_tag(const Home& home, std::string_view pin);
void clear_pool_tag(const Home& home);

}  // namespace roost::config
