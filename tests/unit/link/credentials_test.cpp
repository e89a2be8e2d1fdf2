#include "link/credentials.h"

#include <gmock/gmock.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include "os/file.h"
#include "temporary_folder.h"

namespace roost::link {
namespace {

using namespace std::chrono;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr Time today = sys_days{2030y / 1 / 1};

/// What OpenSSL makes of a certificate that a server shows to a node at that time.
bool passes_as_controller(const Certificate& shown, const Certificate& pool, Time now) {
  const auto raw = [](const Certificate& certificate) {
    const std::string pem = certificate.pem();
    const std::unique_ptr<BIO, int (*)(BIO*)> text{BIO_new_mem_buf(pem.c_str(), -1), BIO_free};
    return std::shared_ptr<X509>{PEM_read_bio_X509(text.get(), nullptr, nullptr, nullptr), X509_free};
  };
  const auto leaf = raw(shown);
  const std::shared_ptr<X509_STORE> trusted{X509_STORE_new(), X509_STORE_free};
  X509_STORE_add_cert(trusted.get(), raw(pool).get());
  const std::shared_ptr<X509_STORE_CTX> check{X509_STORE_CTX_new(), X509_STORE_CTX_free};
  X509_STORE_CTX_init(check.get(), trusted.get(), leaf.get(), nullptr);
  X509_STORE_CTX_set_time(check.get(), 0, to_seconds(now));
  X509_STORE_CTX_set_purpose(check.get(), X509_PURPOSE_SSL_SERVER);
  // Either alone would do, so that each is seen to hold.
  const bool is_for_servers = X509_verify_cert(check.get()) == 1;
  const bool has_the_name = X509_check_host(leaf.get(), controller_name, 0, 0, nullptr) == 1;
  EXPECT_EQ(is_for_servers, has_the_name);
  return is_for_servers;
}

struct Certificates : testing::Test {
  TemporaryFolder folder;
  Authority authority = Authority::open(folder / "head");
  Credentials controller = authority.for_controller();
  Key key = node_key(folder / "node");
  Certificate applicant = Certificate::self_signed({"n1", Role::submit_host}, key);
};

TEST_F(Certificates, NameTheNodeAndItsRole) {
  const std::string long_name(200, 'n');
  const Certificate worker = authority.certify(applicant, long_name, false, today);
  EXPECT_EQ(authority.node_of(worker)->name, long_name);
  EXPECT_EQ(authority.node_of(worker)->role, Role::node);
  EXPECT_EQ(authority.node_of(authority.certify(applicant, "n1", true, today))->role, Role::submit_host);
  EXPECT_EQ(worker.key_fingerprint(), applicant.key_fingerprint());
  EXPECT_NE(worker.key_fingerprint(), controller.own.key_fingerprint());
}

TEST_F(Certificates, OnlyThoseThatThePoolMadeForANodeNameOne) {
  EXPECT_FALSE(authority.node_of(applicant));
  EXPECT_FALSE(authority.node_of(Authority::open(folder / "other").certify(applicant, "n1", true, today)));
  EXPECT_FALSE(authority.node_of(controller.own));
  EXPECT_FALSE(authority.node_of(controller.pool));
  EXPECT_FALSE(authority.node_of(authority.certify(applicant, "", true, today)));
}

TEST_F(Certificates, TheControllersHoldsByAnyClock) {
  for (const year when : {1971y, 2030y, 2500y})
    EXPECT_TRUE(passes_as_controller(controller.own, controller.pool, sys_days{when / 1 / 1}));
}

TEST_F(Certificates, ANodeCannotPassAsTheControllerWhateverItsName) {
  EXPECT_FALSE(passes_as_controller(authority.certify(applicant, controller_name, true, today),
                                    controller.pool, today));
}

TEST_F(Certificates, AreRenewedAtHalfTheirTermAndWhenTheClockHasBeenPutRight) {
  const Subject node = *authority.node_of(authority.certify(applicant, "n1", true, today));
  EXPECT_FALSE(Authority::is_due_for_renewal(node, today - days{2}));
  EXPECT_FALSE(Authority::is_due_for_renewal(node, today + days{44}));
  EXPECT_TRUE(Authority::is_due_for_renewal(node, today + days{46}));
  EXPECT_FALSE(Authority::has_expired(node, today + days{89}));
  EXPECT_TRUE(Authority::has_expired(node, today + days{91}));
  EXPECT_TRUE(Authority::is_due_for_renewal(node, today - years{3}));
  EXPECT_FALSE(Authority::has_expired(node, today - years{3}));
}

TEST_F(Certificates, SurviveARestart) {
  EXPECT_EQ(Authority::open(folder / "head").pin(), controller.pool.fingerprint());
  EXPECT_TRUE(applicant.is_for(node_key(folder / "node")));
  const Certificate own = authority.certify(applicant, "n1", true, today);
  folder.write("node/node.crt.new", "left by a crash");
  save_node_certificates(folder / "node", {key, own, controller.pool});
  const Credentials loaded = load_node_credentials(folder / "node");
  EXPECT_EQ(loaded.own.fingerprint(), own.fingerprint());
  EXPECT_EQ(loaded.pool.fingerprint(), authority.pin());
}

TEST_F(Certificates, DamagedFilesAreNamedAndLeftAlone) {
  const std::string mixed = key.pem() + controller.pool.pem();
  const std::string path = folder.write("head/authority.pem", mixed);
  EXPECT_THAT([&] { Authority::open(folder / "head"); }, ThrowsMessage<std::runtime_error>(HasSubstr(path)));
  EXPECT_EQ(os::read_file(path), mixed);

  for (const std::string& text : {std::string{}, controller.own.pem() + controller.pool.pem()}) {
    folder.write("node/node.crt", text);
    EXPECT_THAT([&] { load_node_credentials(folder / "node"); },
                ThrowsMessage<std::runtime_error>(HasSubstr("must join again")));
  }
}

}  // namespace
}  // namespace roost::link
