// The macro language, roost.conf and the nodes file.
#include "config/configuration.h"
#include "files.h"
#include "macro/expand.h"
#include "pool.h"
#include "target.h"

namespace roost::fuzz {
namespace {

void try_macros(std::string_view input) {
  unpack_as("macros.conf", input);
  accepts([&] {
    config::Configuration configuration{"macros.conf", {.detected = config::Detected{4, 8, 16'384}}};
    expect_same(macro::expand(macro::escape(input), configuration), input, "escaped text expands to itself");
    for (const macro::Diagnostic& warning : configuration.warnings()) macro::render(warning);
    for (const macro::Definition& definition : configuration.table()) {
      macro::scan_references(definition.value.text());
      accepts([&] { configuration.value(definition.name); });
    }
  });
}

/// Settings that are accepted must make a pool that works.
void try_settings(std::string_view input) {
  unpack_as("roost.conf", input);
  std::optional<Pool> pool;
  if (!accepts([&] { pool.emplace("/work/roost.conf"); })) return;
  pool->call(Pool::submission(2));
  protocol::Request request;
  request.set_glance(true);
  pool->call(request);
}

const Target macros{"macros", try_macros};
const Target settings{"settings", try_settings};

}  // namespace
}  // namespace roost::fuzz
