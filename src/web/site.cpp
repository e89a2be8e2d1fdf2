#include "web/site.h"

#include <algorithm>

#include <fmt/core.h>

#include "cli/arguments.h"
#include "model/version.h"
#include "os/identity.h"
#include "text/strings.h"

namespace roost::web {
namespace {

using Token = Guard::Token;

constexpr std::size_t most_waiting = 1024;

struct Match {
  const Route* route = nullptr;
  std::string subject;
};

Match match(std::string_view path) {
  const std::vector<std::string_view> parts = text::split(path, "/");
  for (const Route& route : routes()) {
    std::string_view subject;
    const auto fits = [&](std::string_view wanted, std::string_view part) {
      if (wanted.starts_with('{')) subject = part;
      return wanted.starts_with('{') || wanted == part;
    };
    if (std::ranges::equal(text::split(route.path, "/"), parts, fits))
      return {&route, percent_decoded(subject)};
  }
  return {};
}

Fields parameters_for(const Route& route, Fields query) {
  const std::vector<std::string_view> known = text::split(route.parameters);
  std::erase_if(query, [](const auto& parameter) { return parameter.first == "token"; });
  for (const auto& [name, value] : query) {
    if (std::ranges::count(known, name) > 0) continue;
    throw Refusal{Status::bad_request,
                  fmt::format("{} has no parameter {}; it takes {}", route.path, cli::quote(name),
                              known.empty() ? "none" : text::join(known, ", "))};
  }
  std::ranges::sort(query);
  return query;
}

Response too_busy() { return Response::error(Status::unavailable, "too many requests are waiting"); }

Response wrong_method(std::string_view right) {
  Response response = Response::error(Status::wrong_method, fmt::format("this takes {}", right));
  response.headers.emplace_back("Allow", right == "GET" ? "GET, HEAD" : right);
  return response;
}

Response unless_cached(Response file, const Request& request) {
  if (request.header("if-none-match") == file.etag) file.status = Status::not_modified;
  return file;
}

Response answer_or_error(const Route& route, const Call& call, Sources& sources) try {
  return route.answer(call, sources);
} catch (const Refusal& refusal) {
  return Response::error(refusal.status, refusal.what());
} catch (const overview::NoSuchJob& error) {
  return Response::error(Status::not_found, error.what());
} catch (const overview::NotYours& error) {
  return Response::error(Status::forbidden, error.what());
} catch (const client::PoolStopped& error) {
  return Response::error(Status::unavailable, error.what());
} catch (const client::ControllerAway& error) {
  return Response::error(Status::unavailable, error.what());
} catch (const std::runtime_error& error) {
  return Response::error(Status::conflict, error.what());
} catch (const std::exception& error) {
  return Response::error(Status::fault, error.what());
}

}  // namespace

Site::Site(Loop& loop, const Home& home, const Guard& guard)
    : loop_{loop},
      guard_{guard},
      user_{os::current_account().name},
      is_shared_pool_{home.is_shared()},
      crews_{{{home, 1}, {home, 3}, {home, 3}, {home, 1}}} {}

void Site::handle(const Request& request, const Reply& reply) {
  guard_.admit(request);
  const std::string_view method = request.method == "HEAD" ? "GET" : std::string_view{request.method};
  if (const Response* file = assets_.find(request.path))
    return reply(method == "GET" ? unless_cached(*file, request) : wrong_method("GET"));

  auto [route, subject] = match(request.path);
  if (route == nullptr) {
    throw Refusal{Status::not_found,
                  fmt::format("there is nothing at {}; /api/v1 lists the routes", cli::quote(request.path))};
  }
  if (method != route->method) return reply(wrong_method(route->method));
  follow(*route, {request.path, parameters_for(*route, request.query), std::move(subject)},
         guard_.token_of(request), reply);
}

void Site::follow(const Route& route, Call call, Token token, const Reply& reply) {
  if (route.path.ends_with("/session")) return reply(session(token));
  if (token == Token::wrong)
    throw Refusal{Status::unauthorized, "the token is wrong. `roost web` prints a new one at each start."};
  if (token == Token::absent && route.access == Access::owner)
    throw Refusal{Status::unauthorized,
                  "this needs the token, which is in the address that `roost web` printed"};
  if (route.answer == nullptr) return reply(index_of_routes());
  if (token == Token::absent || route.access == Access::anyone) return share(route, std::move(call), reply);

  call.has_token = true;
  work_out(route, std::move(call), [this, &route, reply](const Response& response, Clock::duration) {
    if (route.method == "POST") {
      ++actions_;
      shared_.clear();
    }
    reply(response);
  });
}

void Site::share(const Route& route, Call call, const Reply& reply) {
  std::erase_if(shared_, [now = Clock::now()](const auto& each) { return each.second->expires <= now; });
  const auto [entry, is_new] =
      shared_.try_emplace(url_of(call.path, call.parameters), std::make_shared<Shared>());
  const std::shared_ptr<Shared> shared = entry->second;
  if (shared->response) return reply(*shared->response);
  // An answer that never comes must not gather askers for ever.
  if (shared->waiting.size() == most_waiting) return reply(too_busy());
  shared->waiting.push_back(reply);
  if (!is_new) return;

  work_out(route, std::move(call), [this, shared](const Response& response, Clock::duration cost) {
    shared->response = response;
    shared->expires = Clock::now() + shelf_life(response.status == Status::ok ? cost : Clock::duration{});
    for (const Reply& waiter : std::exchange(shared->waiting, {})) waiter(response);
  });
}

/// While answers take under a hundredth of the time, none is given again, so that a script sees what it has
/// just done. Past that, any number of viewers take a small part of the pool's time.
Clock::duration Site::shelf_life(Clock::duration cost) {
  using namespace std::chrono_literals;
  constexpr auto credit = 30s;
  const Clock::time_point now = Clock::now();
  rested_at_ = std::min(std::max(rested_at_, now) + (100 * cost), now + (2 * credit));
  return rested_at_ < now + credit ? 0s : std::clamp<Clock::duration>(2s, 5 * cost, 50 * cost);
}

void Site::work_out(const Route& route, Call call, const Done& done) {
  const Lane lane = route.access == Access::owner_sees_more && call.has_token ? Lane::files : route.lane;
  const auto task = [this, &route, call = std::move(call), done, actions = actions_](Sources& sources) {
    sources.catch_up(actions);
    const Clock::time_point start = Clock::now();
    const Response response = answer_or_error(route, call, sources);
    loop_.post([done, response, cost = Clock::now() - start] { done(response, cost); });
  };
  if (!crews_[static_cast<std::size_t>(lane)].take(task)) done(too_busy(), {});
}

Response Site::session(Token token) const {
  return Response::json(Json::object({{"user", user_},
                                      {"has_token", Json::boolean(token == Token::right)},
                                      {"owns_all", Json::boolean(!is_shared_pool_)},
                                      {"host", os::host_name()},
                                      {"version", version()}}));
}

}  // namespace roost::web
