#include "client/job_files.h"

#include <algorithm>
#include <chrono>

#include <fmt/core.h>

#include "call/call.h"
#include "client/nodes.h"
#include "os/exists.h"
#include "protocol/phases.h"
#include "text/printable.h"
#include "transfer/line.h"
#include "transfer/paths.h"

namespace roost::client {
namespace {

using namespace std::chrono_literals;
using transfer::Piece;
using transfer::wire::Peek;
using transfer::wire::Peeked;

Peek peek_at(std::uint64_t offset, std::uint64_t length) {
  Peek peek;
  peek.set_offset(offset);
  peek.set_length(length);
  return peek;
}

std::optional<Piece> to_piece(std::optional<Peeked> peeked) {
  if (!peeked) return std::nullopt;
  return Piece{peeked->is_there(), peeked->size(), std::move(*peeked->mutable_bytes())};
}

}  // namespace

/// The worker on another node, which is called when first needed, and again after an outage.
class JobFiles::FarSide {
 public:
  FarSide(std::string calls_socket, std::uint64_t run, std::string node)
      : calls_socket_{std::move(calls_socket)}, node_{std::move(node)} {
    call_.set_purpose(protocol::Call::OUTPUT);
    call_.set_run(run);
    call_.set_node(node_);
  }

  /// Nothing while it is out of reach.
  std::optional<Peeked> ask(const Peek& peek) {
    // An old line may have been cut long ago, so only the failure of a new one counts.
    for (int tries = line_ ? 2 : 1; tries > 0 && !has_ended_ && Pool::Clock::now() >= next_try_; --tries) {
      try {
        return exchange(peek);
      } catch (const call::Refused& refusal) {
        if (!refusal.may_pass && call_.run() == 0) throw std::runtime_error{complaint(refusal)};
        has_ended_ = !refusal.may_pass;
        trouble_ = has_ended_ ? "" : complaint(refusal);
      } catch (const transfer::LineBroken& error) {
        trouble_ = complaint(error);
      }
      line_.reset();
      if (tries == 1) next_try_ = Pool::Clock::now() + 1s;
    }
    return has_ended_ ? std::optional{Peeked{}} : std::nullopt;
  }

  const std::string& trouble() const { return trouble_; }

 private:
  Peeked exchange(const Peek& peek) {
    if (!line_) line_.emplace(call::place(calls_socket_, call_), 10s);
    line_->send(peek);
    auto peeked = line_->receive<Peeked>();
    trouble_.clear();
    if (peeked.has_fault()) throw std::runtime_error{complaint(transfer::to_error(peeked.fault()))};
    return peeked;
  }

  std::string complaint(const std::exception& error) const {
    return text::printable(fmt::format("cannot read the job's files on {}: {}", node_, error.what()));
  }

  std::string calls_socket_, node_, trouble_;
  protocol::Call call_;
  std::optional<transfer::Line> line_;
  Pool::Clock::time_point next_try_;
  bool has_ended_ = false;
};

JobFiles::JobFiles(Pool& pool, const protocol::SetInfo& set, const protocol::JobRecord& record,
                   const std::function<const protocol::PoolInfo&()>& describe)
    : access_{pool.caller(), set},
      calls_socket_{pool.home().calls_socket()},
      owner_{access_.is_another_users() ? set.owner() : ""} {
  if (os::exists(calls_socket_)) {
    const protocol::PoolInfo& info = describe();
    this_node_ = name_of_this_node(info);
    // The controller's machine stands in for a host that has left.
    const std::string& host = find_node(info, set.host()) != nullptr ? set.host() : info.host();
    if (host != this_node_) home_ = std::make_unique<FarSide>(calls_socket_, 0, host);
  }
  note(record);
}

JobFiles::~JobFiles() = default;

void JobFiles::note(const protocol::JobRecord& record) {
  const protocol::Run& run = record.run();
  is_live_ = protocol::has_live_run(record) && run.state().stage() != launch::RunState::ENDED;
  if (!is_live_ || run.state().run() != run_.state().run()) node_.reset();
  run_ = run;
  if (is_live_ && !node_) node_ = std::make_unique<FarSide>(calls_socket_, run.state().run(), run.node());
}

Source JobFiles::at_home(const std::string& path) {
  if (!home_) return local_file(path, access_);
  return [this, path](std::uint64_t offset, std::uint64_t length) {
    Peek peek = peek_at(offset, length);
    peek.set_path(path);
    peek.set_owner(owner_);
    return to_piece(home_->ask(peek));
  };
}

Source JobFiles::stream(protocol::Stream stream, const std::string& path) {
  struct Spool {
    std::uint64_t run = 0, base = 0;
  };
  return [this, stream, home = at_home(path), spool = Spool{}](
             std::uint64_t offset, std::uint64_t length) mutable -> std::optional<Piece> {
    if (!is_live_ || run_.state().apart() == launch::RunState::NOTHING) return home(offset, length);
    const auto ask = [&](std::uint64_t from, std::uint64_t most) {
      Peek peek = peek_at(from, most);
      peek.set_stream(static_cast<std::uint32_t>(stream));
      return node_->ask(peek);
    };
    if (spool.run != run_.state().run()) {
      const auto first = ask(0, 0);
      // A spool goes only once it is at home.
      if (first && !first->is_there()) return home(offset, length);
      const auto earlier = !first ? std::nullopt : first->base() == 0 ? Piece{} : home(0, 0);
      if (!earlier) return std::nullopt;
      spool = {run_.state().run(), std::min(first->base(), earlier->size)};
    }

    const std::uint64_t from_home = std::min(length, spool.base - std::min(spool.base, offset));
    auto piece = from_home > 0 ? home(offset, from_home) : Piece{};
    const auto rest = piece ? ask(offset - std::min(offset, spool.base), length - from_home) : std::nullopt;
    if (!rest) return std::nullopt;
    if (!rest->is_there()) return home(offset, length);
    if (piece->bytes.size() == from_home) piece->bytes += rest->bytes();
    return Piece{true, spool.base + rest->size(), std::move(piece->bytes)};
  };
}

Source JobFiles::file(const std::string& name, const std::string& folder) {
  const bool has_moved = run_.transfers_files() || run_.state().apart() == launch::RunState::EVERYTHING;
  if (!is_live_ || !has_moved || name.starts_with('/')) return at_home(transfer::join_path(folder, name));
  if (this_node_.empty() || this_node_ == run_.node())
    return local_file(transfer::join_path(run_.scratch(), name), access_);

  // The worker keeps the file open, so this line outlasts the run, and brings its last bytes.
  const auto node = std::make_shared<FarSide>(calls_socket_, run_.state().run(), run_.node());
  others_.push_back(node);
  return [node, path = transfer::normal_path(name)](std::uint64_t offset, std::uint64_t length) {
    Peek peek = peek_at(offset, length);
    peek.set_path(path);
    return to_piece(node->ask(peek));
  };
}

std::string JobFiles::trouble() const {
  for (const auto& side : others_) {
    if (is_live_ && !side->trouble().empty()) return side->trouble();
  }
  if (node_ && !node_->trouble().empty()) return node_->trouble();
  return home_ ? home_->trouble() : "";
}

}  // namespace roost::client
