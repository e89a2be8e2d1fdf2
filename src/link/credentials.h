#pragma once

#include <optional>
#include <string>

#include "link/x509.h"

// What the controller and a node keep in their folder `state`. Each file is private, and is replaced whole.
namespace roost::link {

/// What one side brings to TLS.
struct Credentials {
  Key key;
  Certificate own;
  Certificate pool;
};

/// The pool's certificate authority, which is the file authority.pem.
class Authority {
 public:
  /// For how long a node's certificate holds.
  static constexpr std::chrono::days term{90};

  /// Makes one if there is none.
  static Authority open(const std::string& state);

  std::string pin() const { return certificate_.fingerprint(); }

  /// New ones at each call. They have no end, since nodes would judge that by their own clocks, and since
  /// the key is never stored.
  Credentials for_controller() const;

  Certificate certify(const Certificate& holder, const std::string& name, bool may_submit, Time now) const;

  /// Which node of this pool the certificate was made for, be it ever so old.
  std::optional<Subject> node_of(const Certificate& certificate) const;

  static bool has_expired(const Subject& node, Time now) { return !node.expires || *node.expires < now; }
  static bool is_due_for_renewal(const Subject& node, Time now);

 private:
  Authority(Key key, Certificate certificate) : key_{std::move(key)}, certificate_{std::move(certificate)} {}
  Key key_;
  Certificate certificate_;
};

/// The file node.key, which is made if there is none. A join that is cut off is so repeated with the same
/// key.
Key node_key(const std::string& state);

/// The file node.crt has both certificates.
void save_node_certificates(const std::string& state, const Credentials& credentials);
Credentials load_node_credentials(const std::string& state);

}  // namespace roost::link
