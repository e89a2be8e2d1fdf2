#include "link/x509.h"

#include <algorithm>
#include <array>
#include <ctime>
#include <stdexcept>

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/x509v3.h>

namespace roost::link {
namespace {

/// By Role. They stand in the subject's organisational unit.
constexpr std::array<std::string_view, 5> role_names{"pool", "controller", "node", "submit host",
                                                     "applicant"};

/// The last second of 9999, by which RFC 5280 says that there is no end.
constexpr std::time_t never = 253402300799;

template <typename Result>
Result check(Result result) {
  if (result) return result;
  const char* reason = ERR_reason_error_string(ERR_get_error());
  ERR_clear_error();
  throw std::runtime_error{
      fmt::format("OpenSSL failed: {}", reason != nullptr ? reason : "it gives no reason")};
}

using Bio = std::unique_ptr<BIO, int (*)(BIO*)>;

Bio reader_of(std::string_view text) {
  return {check(BIO_new_mem_buf(text.empty() ? "" : text.data(), static_cast<int>(text.size()))), BIO_free};
}

int no_password(char* /*buffer*/, int /*size*/, int /*is_writing*/, void* /*data*/) { return -1; }

template <typename Write>
std::string written_by(const Write& write) {
  const Bio bio{check(BIO_new(BIO_s_mem())), BIO_free};
  check(write(bio.get()));
  char* text = nullptr;
  const long size = BIO_get_mem_data(bio.get(), &text);
  return {text, static_cast<std::size_t>(size)};
}

std::string sha256_by(decltype(X509_digest) digest, const X509* certificate) {
  std::array<unsigned char, 32> bytes{};
  check(digest(certificate, EVP_sha256(), bytes.data(), nullptr));
  return {bytes.begin(), bytes.end()};
}

/// With its type given outright, a name is not held to the 64 letters that host names can exceed.
void add_to_name(X509_NAME* name, int field, std::string_view value) {
  check(X509_NAME_add_entry_by_NID(name, field, V_ASN1_UTF8STRING,
                                   reinterpret_cast<const unsigned char*>(value.data()),
                                   static_cast<int>(value.size()), -1, 0));
}

std::string_view part_of_name(const X509_NAME* name, int field) {
  const int index = X509_NAME_get_index_by_NID(name, field, -1);
  if (index < 0) return {};
  const ASN1_STRING* value = X509_NAME_ENTRY_get_data(X509_NAME_get_entry(name, index));
  return {reinterpret_cast<const char*>(ASN1_STRING_get0_data(value)),
          static_cast<std::size_t>(ASN1_STRING_length(value))};
}

/// Each of two things keeps a node from passing as the controller: its certificate is not for servers, and it
/// has an alternative name, without which TLS would go by the name that the node has chosen.
void add_extensions(X509* certificate, X509* issuer, Role role) {
  X509V3_CTX context{};
  X509V3_set_ctx(&context, issuer, certificate, nullptr, nullptr, 0);
  const auto add = [&](int kind, const std::string& value) {
    const std::unique_ptr<X509_EXTENSION, void (*)(X509_EXTENSION*)> extension{
        check(X509V3_EXT_conf_nid(nullptr, &context, kind, value.c_str())), X509_EXTENSION_free};
    check(X509_add_ext(certificate, extension.get(), -1));
  };
  add(NID_subject_key_identifier, "hash");
  if (issuer != certificate) add(NID_authority_key_identifier, "keyid");
  if (role == Role::pool) {
    add(NID_basic_constraints, "critical,CA:true,pathlen:0");
    add(NID_key_usage, "critical,keyCertSign");
    return;
  }
  const bool is_server = role == Role::controller;
  add(NID_basic_constraints, "critical,CA:false");
  add(NID_key_usage, "critical,digitalSignature");
  add(NID_ext_key_usage, is_server ? "serverAuth" : "clientAuth");
  add(NID_subject_alt_name, fmt::format("DNS:{}", is_server ? controller_name : "node.roost.invalid"));
}

}  // namespace

Key::Key(EVP_PKEY* key) : key_{key, EVP_PKEY_free} {}

Key Key::generate() { return Key{check(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"))}; }

std::optional<Key> Key::parse(std::string_view pem) {
  if (EVP_PKEY* key = PEM_read_bio_PrivateKey(reader_of(pem).get(), nullptr, no_password, nullptr))
    return Key{key};
  ERR_clear_error();
  return std::nullopt;
}

std::string Key::pem() const {
  return written_by([&](BIO* bio) {
    return PEM_write_bio_PrivateKey(bio, key_.get(), nullptr, nullptr, 0, nullptr, nullptr);
  });
}

Certificate::Certificate(X509* certificate) : x509_{certificate, X509_free} {}

Certificate Certificate::make(const Subject& subject, EVP_PKEY* public_key, X509* issuer,
                              const Key& issuers_key) {
  Certificate made{check(X509_new())};
  X509* x509 = made.x509_.get();
  if (issuer == nullptr) issuer = x509;

  std::uint64_t serial = 0;
  check(RAND_bytes(reinterpret_cast<unsigned char*>(&serial), sizeof serial) == 1);
  check(X509_set_version(x509, X509_VERSION_3));
  check(ASN1_INTEGER_set_uint64(X509_get_serialNumber(x509), serial | 1));
  check(ASN1_TIME_set(X509_getm_notBefore(x509), 0));
  check(ASN1_TIME_set(X509_getm_notAfter(x509), subject.expires ? to_seconds(*subject.expires) : never));
  add_to_name(X509_get_subject_name(x509), NID_organizationName, "roost");
  add_to_name(X509_get_subject_name(x509), NID_organizationalUnitName,
              role_names.at(static_cast<int>(subject.role)));
  add_to_name(X509_get_subject_name(x509), NID_commonName, subject.name);
  check(X509_set_issuer_name(x509, X509_get_subject_name(issuer)));
  check(X509_set_pubkey(x509, check(public_key)));
  add_extensions(x509, issuer, subject.role);
  check(X509_sign(x509, issuers_key.key_.get(), EVP_sha256()));
  return made;
}

Certificate Certificate::self_signed(const Subject& subject, const Key& key) {
  return make(subject, key.key_.get(), nullptr, key);
}

Certificate Certificate::sign(const Subject& subject, const Certificate& holder, const Key& key) const {
  return make(subject, X509_get0_pubkey(holder.x509_.get()), x509_.get(), key);
}

std::optional<Certificate> Certificate::parse(std::string_view pem) {
  if (X509* x509 = PEM_read_bio_X509(reader_of(pem).get(), nullptr, no_password, nullptr))
    return Certificate{x509};
  ERR_clear_error();
  return std::nullopt;
}

Certificate Certificate::share(X509* certificate) {
  check(X509_up_ref(certificate));
  return Certificate{certificate};
}

bool Certificate::has_signed(const Certificate& other) const {
  const bool holds = X509_verify(other.x509_.get(), X509_get0_pubkey(x509_.get())) == 1;
  ERR_clear_error();
  return holds;
}

bool Certificate::is_for(const Key& key) const {
  return EVP_PKEY_eq(X509_get0_pubkey(x509_.get()), key.key_.get()) == 1;
}

std::optional<Subject> Certificate::subject() const {
  const X509_NAME* name = X509_get_subject_name(x509_.get());
  const auto* role = std::ranges::find(role_names, part_of_name(name, NID_organizationalUnitName));
  std::tm end{};
  if (part_of_name(name, NID_organizationName) != "roost" || role == role_names.end() ||
      ASN1_TIME_to_tm(X509_get0_notAfter(x509_.get()), &end) != 1)
    return std::nullopt;
  Subject subject{std::string{part_of_name(name, NID_commonName)},
                  static_cast<Role>(role - role_names.begin())};
  if (const std::time_t seconds = ::timegm(&end); seconds != never)
    subject.expires = from_millis(seconds * 1000);
  return subject;
}

std::string Certificate::fingerprint() const { return sha256_by(X509_digest, x509_.get()); }
std::string Certificate::key_fingerprint() const { return sha256_by(X509_pubkey_digest, x509_.get()); }

std::string Certificate::pem() const {
  return written_by([&](BIO* bio) { return PEM_write_bio_X509(bio, x509_.get()); });
}

}  // namespace roost::link
