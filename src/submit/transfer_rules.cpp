// Which files travel with a job.
#include <fmt/core.h>

#include "macro/diagnostic.h"
#include "macro/lines.h"
#include "submit/quoting.h"
#include "submit/rules.h"
#include "text/strings.h"

namespace roost::submit {
namespace {

enum class When { on_exit, on_exit_or_evict, on_success };

std::optional<Transfer> stated_transfer(Draft& job) {
  const std::optional<Given> given = job.value("should_transfer_files");
  if (!given) return std::nullopt;
  if (const auto truth = macro::parse_boolean(given->text)) return *truth ? Transfer::yes : Transfer::no;
  // HTCondor still takes these older words.
  if (text::equal_ignoring_case(given->text, "ALWAYS")) return Transfer::yes;
  if (text::equal_ignoring_case(given->text, "NEVER")) return Transfer::no;
  return static_cast<Transfer>(given->one_of({"YES", "NO", "IF_NEEDED"}));
}

When when_of(const std::optional<Given>& given) {
  // These words are from before should_transfer_files, and HTCondor still takes them.
  if (!given || text::equal_ignoring_case(given->text, "NEVER")) return When::on_exit;
  if (text::equal_ignoring_case(given->text, "ONEXIT")) return When::on_exit;
  if (text::equal_ignoring_case(given->text, "ALWAYS")) return When::on_exit_or_evict;
  return static_cast<When>(given->one_of({"ON_EXIT", "ON_EXIT_OR_EVICT", "ON_SUCCESS"}));
}

void refuse_without_transfer(Draft& job, const Given& given) {
  if (stated_transfer(job) != Transfer::no) return;
  given.fail(fmt::format("{} contradicts `should_transfer_files = NO`", given.name),
             "remove this line, or write `should_transfer_files = YES`");
}

void set_mode(Draft& job) {
  static constexpr std::string_view transfer_names[] = {"YES", "NO", "IF_NEEDED"};
  static constexpr std::string_view when_names[] = {"ON_EXIT", "ON_EXIT_OR_EVICT", "ON_SUCCESS"};
  const Transfer transfer = transfer_of(job);
  const std::optional<Given> given = job.value("when_to_transfer_output");
  const When when = when_of(given);
  if (given) refuse_without_transfer(job, *given);
  if (const auto copied = job.value("transfer_executable"); copied && job.boolean(*copied))
    refuse_without_transfer(job, *copied);
  if (when == When::on_exit_or_evict && transfer == Transfer::if_needed) {
    given->fail("ON_EXIT_OR_EVICT contradicts `should_transfer_files = IF_NEEDED`",
                "write `should_transfer_files = YES`");
  }
  job.set("ShouldTransferFiles", transfer_names[static_cast<int>(transfer)]);
  if (transfer != Transfer::no) job.set("WhenToTransferOutput", when_names[static_cast<int>(when)]);
}

void set_list(Draft& job, std::string_view command, std::string_view attribute) {
  const std::optional<Given> given = job.text(command);
  if (!given) return;
  std::string list = text::join(text::split(unquoted(given->text), ",\n"), ",");
  if (!list.empty()) refuse_without_transfer(job, *given);
  job.set(attribute, std::move(list));
}

void set_remaps(Draft& job) {
  const std::optional<Given> given = job.text("transfer_output_remaps");
  if (!given) return;
  const std::string_view remaps = unquoted(given->text);
  if (remaps.starts_with('"'))
    given->fail_at(0, 1, "this double quote is never closed", "end the value with `\"`");
  if (remaps.find('\\') == std::string_view::npos) {
    for (const std::string_view remap : text::split(remaps, ";")) {
      if (text::split(remap, "=").size() >= 2) continue;
      given->fail_at(static_cast<std::size_t>(remap.data() - given->text.data()), remap.size(),
                     macro::backquoted(remap) + " gives no new name",
                     "write `\"name = new_name; other = new_other\"`");
    }
  }
  job.set("TransferOutputRemaps", remaps);
}

constexpr Rule rules[] = {
    {"ShouldTransferFiles WhenToTransferOutput", set_mode},
    {"TransferInput", [](Draft& job) { set_list(job, "transfer_input_files", "TransferInput"); }},
    {"TransferOutput", [](Draft& job) { set_list(job, "transfer_output_files", "TransferOutput"); }},
    {"TransferOutputRemaps", set_remaps},
    {"ManifestDesired",
     [](Draft& job) {
       // A macro of this name more often names a file of the user's own.
       const std::optional<Given> given = job.value("manifest");
       if (given && macro::parse_boolean(given->text) == true) job.set("ManifestDesired", true);
     }},
};

}  // namespace

std::span<const Rule> transfer_rules() { return rules; }

Transfer transfer_of(Draft& job) {
  if (const std::optional<Transfer> stated = stated_transfer(job)) return *stated;
  return when_of(job.value("when_to_transfer_output")) == When::on_exit_or_evict ? Transfer::yes
                                                                                 : Transfer::if_needed;
}

}  // namespace roost::submit
