#include "submit/stated.h"

#include <algorithm>

#include "protocol/submission.pb.h"
#include "submit/rules.h"
#include "text/strings.h"

namespace roost::submit {

bool is_stated(const JobMaker& maker, std::uint32_t proc, std::string_view command) {
  const SetIndex& index = maker.index();
  ParseCache cache;
  Draft job{index, maker.identity(), proc, cache};
  if (job.custom_value(find_command(command).value().command->attribute)) return true;
  const std::optional<Given> given = job.value(command);
  if (!given || is_auto(*given) || text::equal_ignoring_case(given->text, "undefined")) return false;
  // Each batch repeats its queue's defaults.
  const protocol::Batch& batch = index.submission().batches(static_cast<int>(index.place_of(proc).batch));
  return std::ranges::none_of(batch.macros(), [&](const protocol::Macro& macro) {
    return macro.is_default() && macro.name() == command;
  });
}

}  // namespace roost::submit
