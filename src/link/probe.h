#pragma once

#include "link/endpoint.h"
#include "link/x509.h"

namespace roost::link {

/// The pool's certificate, as whoever listens there shows it in TLS. Nothing is sent but the handshake, and
/// nothing is trusted. It blocks for ten seconds at most, and throws a sentence for the user.
Certificate probe(const Endpoint& controller);

}  // namespace roost::link
