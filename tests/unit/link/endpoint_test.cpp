#include "link/endpoint.h"

#include <gmock/gmock.h>

namespace roost::link {
namespace {

TEST(Endpoint, IsWrittenAsItIsRead) {
  for (const char* text : {"head.lab:7667", "10.0.0.1:1", "[::1]:65535", "[fe80::1%eth0]:5", "*:0"})
    EXPECT_EQ(to_text(parse_endpoint(text)), text);
  EXPECT_EQ(parse_endpoint("[::1]:5").host, "::1");
}

TEST(Endpoint, RefusesAllElse) {
  for (const char* text : {"", "head", "7667", ":7667", "head:", "head:65536", "head:-1", "head:ssh", "::1:5",
                           "[::1]", "[]:5", "[:5", "unix:/tmp/x:5", "a b:5", "a,b:5"})
    EXPECT_THROW(parse_endpoint(text), std::runtime_error) << text;
}

}  // namespace
}  // namespace roost::link
