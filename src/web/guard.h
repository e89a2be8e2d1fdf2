#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "web/http.h"

namespace roost::web {

/// "lab.example.org" of "lab.example.org:8443". Empty if it is not a host with an optional port.
std::string host_of(std::string_view authority);
bool is_loopback_host(std::string_view host);

/// Who may ask what. Another site's page can make a browser call us: under a name of that site's which is
/// made to lead here, and then the Host gives it away; or under our own, and then the Origin does.
class Guard {
 public:
  enum class Token : std::uint8_t { absent, wrong, right };

  /// `own_names` are this machine's. `proxies` are as in a browser's address bar, with the port if it has
  /// one.
  Guard(std::vector<std::string> own_names, std::vector<std::string> proxies);

  /// New at each start.
  const std::string& token() const { return token_; }

  /// Throws Refusal for a foreign Host or Origin.
  void admit(const Request& request) const;
  Token token_of(const Request& request) const;

 private:
  bool is_own_origin(std::string_view origin, std::string_view authority) const;

  std::vector<std::string> names_, proxies_;
  std::string token_;
};

}  // namespace roost::web
