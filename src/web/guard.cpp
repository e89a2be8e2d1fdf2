#include "web/guard.h"

#include <sys/random.h>

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "cli/arguments.h"
#include "config/address.h"
#include "os/error.h"
#include "text/strings.h"

namespace roost::web {
namespace {

std::string new_token() {
  std::array<std::uint64_t, 2> random{};
  os::check(::getrandom(random.data(), sizeof random, 0), "getrandom");
  return fmt::format("{:016x}{:016x}", random[0], random[1]);
}

/// It takes as long wherever they differ.
bool is_same_secret(std::string_view guess, std::string_view secret) {
  if (guess.size() != secret.size()) return false;
  unsigned difference = 0;
  for (std::size_t at = 0; at < secret.size(); ++at)
    difference |= static_cast<unsigned>(guess[at] ^ secret[at]);
  return difference == 0;
}

std::optional<std::string_view> bearer_token(const Request& request) {
  constexpr std::string_view scheme = "Bearer ";
  const std::string_view value = request.header("authorization").value_or("");
  if (!text::starts_with_ignoring_case(value, scheme)) return std::nullopt;
  return text::trim(value.substr(scheme.size()));
}

}  // namespace

std::string host_of(std::string_view authority) try {
  if (authority.empty() || authority.starts_with(':') || authority.starts_with('*')) return "";
  const bool has_port = !authority.ends_with(']') && authority.find(':') != std::string_view::npos;
  return text::lower(config::parse_address(fmt::format("{}{}", authority, has_port ? "" : ":80")).host);
} catch (const std::invalid_argument&) {
  return "";
}

bool is_loopback_host(std::string_view host) {
  const bool is_numeric = host.find_first_not_of("0123456789.") == std::string_view::npos;
  return host == "localhost" || host == "[::1]" || (is_numeric && host.starts_with("127."));
}

Guard::Guard(std::vector<std::string> own_names, std::vector<std::string> proxies)
    : names_{std::move(own_names)}, proxies_{std::move(proxies)}, token_{new_token()} {
  for (std::string& name : names_) name = text::lower(name);
  for (std::string& proxy : proxies_) names_.push_back(host_of(proxy = text::lower(proxy)));
}

void Guard::admit(const Request& request) const {
  const std::string authority = text::lower(request.header("host").value_or(""));
  const std::string host = host_of(authority);
  if (host.empty()) throw Refusal{Status::bad_request, "the request has no valid Host"};
  // At any port, since a tunnel's other end has one of its own.
  if (!is_loopback_host(host) && host != request.local_host && std::ranges::count(names_, host) == 0) {
    throw Refusal{Status::forbidden,
                  fmt::format("{} is not a name of this server. If it is meant to be, start "
                              "`roost web` with --allow-host.",
                              cli::quote(host))};
  }
  const auto origin = request.header("origin");
  if (origin && !is_own_origin(text::lower(*origin), authority)) {
    throw Refusal{Status::forbidden,
                  fmt::format("pages from {} may not call this server. If that is its proxy, "
                              "start `roost web` with --allow-host.",
                              cli::quote(*origin))};
  }
}

/// The port counts here: another user may serve pages on this very host.
bool Guard::is_own_origin(std::string_view origin, std::string_view authority) const {
  const auto is_at = [&](std::string_view scheme, std::string_view place) {
    return origin == fmt::format("{}://{}", scheme, place);
  };
  const auto is_through = [&](const std::string& proxy) {
    return is_at("https", proxy) || is_at("http", proxy);
  };
  return is_at("http", authority) || std::ranges::any_of(proxies_, is_through);
}

Guard::Token Guard::token_of(const Request& request) const {
  for (const auto& sent :
       {request.header("x-roost-token"), only_value(request.query, "token"), bearer_token(request)}) {
    if (sent) return is_same_secret(*sent, token_) ? Token::right : Token::wrong;
  }
  return Token::absent;
}

}  // namespace roost::web
