#include "transfer/fetch.h"

#include <unistd.h>

#include <algorithm>

#include "protocol/staging.h"
#include "transfer/calling.h"
#include "transfer/entries.h"
#include "transfer/fence.h"
#include "transfer/paths.h"

namespace roost::transfer {
namespace {

using wire::Entry;

bool has_contents(const Entry& entry) {
  return entry.is_standard_input() || to_item(entry).kind == Item::Kind::file;
}

void ask_for(Line& line, const std::vector<std::uint32_t>& wanted) {
  constexpr std::ptrdiff_t most_at_once = 16 << 10;
  for (auto next = wanted.begin(); next != wanted.end();) {
    const auto end = next + std::min(most_at_once, wanted.end() - next);
    wire::Request request = new_request();
    request.mutable_want()->mutable_entries()->Add(next, end);
    request.mutable_want()->set_has_more(end != wanted.end());
    line.send(request);
    next = end;
  }
}

}  // namespace

void Fetch::take(Line& line, bool inputs_recur) {
  offered_.clear();
  for (auto entry = line.receive<Entry>(); !entry.name().empty(); entry = line.receive<Entry>())
    offered_.push_back(std::move(entry));

  Numbers missing;
  for (std::uint32_t number = 0; number < offered_.size(); ++number) {
    const Entry& entry = offered_[number];
    const auto had = entry.is_standard_input() ? placed_.end() : placed_.find(entry.name());
    if (had != placed_.end() && had->second == entry.version()) continue;
    has_contents(entry) ? missing.push_back(number) : void(place(entry, {}));
  }

  InputCache cache{plan_};
  while (!missing.empty()) {
    const bool may_have_some = inputs_recur || cache.exists();
    Numbers wanted, others_fetch;
    for (const std::uint32_t number : missing) {
      const Entry& entry = offered_[number];
      if (may_have_some && take_from(cache, entry)) continue;
      const bool is_to_share = inputs_recur && !entry.is_saved();
      if (is_to_share && !cache.try_claim(entry)) {
        others_fetch.push_back(number);
      } else if (!is_to_share || !take_from(cache, entry)) {  // It may have come just before the claim.
        wanted.push_back(number);
      }
    }
    take_from(line, std::move(wanted), inputs_recur ? &cache : nullptr);
    missing = std::move(others_fetch);
    if (!missing.empty()) cache.wait_for(offered_[missing.front()]);
  }
}

bool Fetch::take_from(const InputCache& cache, const Entry& entry) {
  const os::File copy = entry.is_saved() ? os::File{} : cache.find(entry);
  if (copy) place(entry, [&](int fd, const std::string& name) { return copy_contents(copy.fd(), fd, name); });
  return static_cast<bool>(copy);
}

void Fetch::take_from(Line& line, Numbers wanted, InputCache* cache) {
  const auto claim_of = [&](std::uint32_t number) { return InputCache::claim_of(offered_[number]); };
  if (cache != nullptr && !wanted.empty()) {
    // Small files come first, so that a run which waits for those alone is not held up by our large ones.
    std::ranges::stable_sort(wanted, {}, claim_of);
    std::uint64_t weight = 0;
    for (const std::uint32_t number : wanted)
      weight += offered_[number].is_saved() ? 0 : InputCache::weight_of(offered_[number]);
    cache->make_room(weight);
  }
  ask_for(line, wanted);

  const Fill from_line = [&](int fd, const std::string& name) {
    return line.receive_file([&](std::string_view bytes) {
      os::write_all(fd, bytes, name);
      bytes_ += bytes.size();
    });
  };
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    const Entry& entry = offered_[wanted[i]];
    const std::string path = place(entry, from_line);
    if (cache == nullptr) continue;
    if (!entry.is_saved()) cache->keep(entry, path);
    if (i + 1 == wanted.size() || claim_of(wanted[i + 1]) != claim_of(wanted[i])) cache->release(entry);
  }
}

void Fetch::require_inside(const std::string& name) const {
  bool is_inside = is_plain_name(name);
  for (std::string folder = name; is_inside && !(folder = parent_path(folder)).empty();)
    is_inside = !links_.contains(folder);
  if (is_inside) return;
  throw std::system_error{EPERM, std::generic_category(),
                          "the input '" + name + "' does not lie within the job's folder"};
}

std::string Fetch::place(const Entry& entry, const Fill& fill) {
  if (entry.is_standard_input()) {
    std::string path = spool_of(plan_, protocol::Stream::input);
    ::unlink(path.c_str());
    make_item({.mode = 0600}, fill, path, path);
    return path;
  }
  require_inside(entry.name());
  entry.kind() == Entry::LINK ? void(links_.insert(entry.name())) : void(links_.erase(entry.name()));
  placed_.erase(entry.name());
  sandbox_.place(entry.name(), {to_item(entry), entry.is_saved()}, fill);
  placed_.emplace(entry.name(), entry.version());
  return join_path(plan_.scratch(), entry.name());
}

}  // namespace roost::transfer
