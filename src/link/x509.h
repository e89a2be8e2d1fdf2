#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <openssl/types.h>

#include "model/time.h"

// Keys and certificates, by OpenSSL. Fingerprints are the 32 bytes of a SHA-256.
namespace roost::link {

/// A private key on the curve P-256.
class Key {
 public:
  static Key generate();
  /// The first in the text.
  static std::optional<Key> parse(std::string_view pem);

  std::string pem() const;

 private:
  friend class Certificate;
  explicit Key(EVP_PKEY* key);
  std::shared_ptr<EVP_PKEY> key_;
};

/// An applicant has signed its own certificate, which serves only to prove in TLS that it has the key.
enum class Role { pool, controller, node, submit_host, applicant };

/// The name that nodes ask of the controller's certificate, wherever the controller is.
inline constexpr const char* controller_name = "controller.roost.invalid";

struct Subject {
  std::string name;
  Role role = Role::applicant;
  /// Nothing is never. Every certificate is valid from 1970, so that no clock is too early for it.
  std::optional<Time> expires;
};

class Certificate {
 public:
  static Certificate self_signed(const Subject& subject, const Key& key);
  /// The first in the text.
  static std::optional<Certificate> parse(std::string_view pem);
  /// Takes a reference of its own.
  static Certificate share(X509* certificate);

  /// Certifies the public key of `holder`. `key` belongs to this certificate.
  Certificate sign(const Subject& subject, const Certificate& holder, const Key& key) const;
  bool has_signed(const Certificate& other) const;
  bool is_for(const Key& key) const;

  /// Nothing if it is not of roost's making.
  std::optional<Subject> subject() const;
  std::string fingerprint() const;
  std::string key_fingerprint() const;
  std::string pem() const;

 private:
  explicit Certificate(X509* certificate);
  static Certificate make(const Subject& subject, EVP_PKEY* public_key, X509* issuer, const Key& issuers_key);
  std::shared_ptr<X509> x509_;
};

}  // namespace roost::link
