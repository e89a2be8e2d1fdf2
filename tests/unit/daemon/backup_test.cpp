#include "daemon/backup.h"

#include <gmock/gmock.h>

#include "protocol/token.h"

namespace roost::daemon {
namespace {

TEST(Belongings, AMoveWithADamagedTokenIsRefused) {
  const std::string part(protocol::Token::part_size, 's');
  Belongings belongings;
  belongings.departure.emplace().set_token(protocol::to_text({part, part}));
  EXPECT_TRUE(Belongings::unwrap(belongings.wrap()).departure);
  belongings.departure->set_token("damaged");
  EXPECT_THROW(Belongings::unwrap(belongings.wrap()), std::runtime_error);
}

}  // namespace
}  // namespace roost::daemon
