#include "link/join.h"

#include <stdexcept>

#include <fmt/core.h>

#include "link/approach.h"
#include "link/credentials.h"
#include "link/probe.h"
#include "model/version.h"
#include "protocol/revision.h"
#include "protocol/token.h"

namespace roost::link {

protocol::Opened join(Loop& loop, const std::string& state, const Endpoint& controller,
                      protocol::Enrol enrol) {
  const auto token = protocol::parse_token(enrol.secret());
  if (!token)
    throw std::runtime_error{"the token is not whole; paste the last line that `roost invite` prints"};

  // From here on, TLS trusts only the pinned certificate, so the secret reaches nobody else.
  const Certificate pool = probe(controller);
  if (!pool.fingerprint().starts_with(token->pin))
    throw std::runtime_error{
        fmt::format("the certificate of the controller at {} is not the one in the invitation: the token is "
                    "mistyped or is another pool's, or somebody poses as the controller",
                    to_text(controller))};

  const Key key = node_key(state);
  Line line{controller, {key, Certificate::self_signed({"roost applicant"}, key), pool}, patience};
  enrol.set_secret(token->secret);
  protocol::Opening opening;
  opening.set_revision(protocol::revision);
  opening.set_version(std::string{version()});
  *opening.mutable_enrol() = std::move(enrol);

  Greeting greeting;
  approach(loop, line.open(Method::enrol), controller, opening.SerializeAsString(), 3 * patience,
           [&](const Reception& reception) {
             greeting = reception.greeting;
             loop.stop();
           });
  loop.run();

  if (!greeting.opened().refusal().empty()) return greeting.opened();
  const auto own = Certificate::parse(greeting.certificate());
  if (!own || !own->is_for(key)) throw std::runtime_error{"the controller sent no certificate for this node"};
  save_node_certificates(state, {key, *own, pool});
  return greeting.opened();
}

}  // namespace roost::link
