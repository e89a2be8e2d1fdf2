#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "web/assets.h"
#include "web/crew.h"
#include "web/guard.h"
#include "web/routes.h"
#include "web/server.h"

namespace roost::web {

/// Decides what each request gets, and hands those that need the pool to a crew. It lives on the loop's
/// thread, and as long as the process does.
class Site {
 public:
  Site(Loop& loop, const Home& home, const Guard& guard);

  /// A Server::Handler.
  void handle(const Request& request, const Reply& reply);

 private:
  /// An answer that is the same for everyone, while it is made and for a while after.
  struct Shared {
    std::vector<Reply> waiting;
    std::optional<Response> response;
    Clock::time_point expires = Clock::time_point::max();
  };
  using Done = std::function<void(const Response&, Clock::duration cost)>;

  void follow(const Route& route, Call call, Guard::Token token, const Reply& reply);
  void share(const Route& route, Call call, const Reply& reply);
  /// How long an answer is given again, by how long it took to make.
  Clock::duration shelf_life(Clock::duration cost);
  void work_out(const Route& route, Call call, const Done& done);
  Response session(Guard::Token token) const;

  Loop& loop_;
  const Guard& guard_;
  std::string user_;
  bool is_shared_pool_;
  Assets assets_;
  /// By Lane.
  std::array<Crew, 4> crews_;
  /// By address.
  std::map<std::string, std::shared_ptr<Shared>> shared_;
  /// When the work on those answers will have been paid for with rest.
  Clock::time_point rested_at_;
  std::uint64_t actions_ = 0;
};

}  // namespace roost::web
