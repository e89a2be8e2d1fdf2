#include "client/text_pitfalls.h"

#include <algorithm>
#include <cstdlib>

#include <fmt/core.h>

#include "ads/values.h"
#include "macro/lines.h"
#include "model/node_placeholder.h"
#include "text/nearest.h"
#include "text/strings.h"

namespace roost::client {
namespace {

using submit::Fault;
using submit::Given;

constexpr std::size_t npos = std::string_view::npos;

/// Of the same length, so that places in it hold.
std::string without_node(std::string_view text) {
  return text::replace_all(text, node_placeholder, std::string(node_placeholder.size(), '0'));
}

}  // namespace

void check_words(const Suspect& job) {
  const std::optional<Given> given = job.draft.text("shell") ? std::nullopt : job.draft.text("arguments");
  if (!given) return;
  const std::string_view text = given->text;
  const auto warn = [&](std::size_t offset, std::size_t length, std::string message, std::string fix) {
    job.warn({std::string{given->name}, std::move(message), std::move(fix), Fault::Within::expansion,
              given->indent + offset, length});
  };
  // Pasted from a document. Such a character is more likely data within quotes or within a word.
  const std::optional<macro::Lookalike> odd = macro::find_lookalike(text);
  if (odd && text.substr(0, odd->offset).find('\'') == npos) {
    const bool starts_flag =
        odd->plain == "-" &&
        (odd->offset == 0 || text::is_blank(text[odd->offset - 1]) || text[odd->offset - 1] == '"');
    if (starts_flag || odd->plain == " ") {
      warn(odd->offset, odd->length,
           fmt::format("this is {}, which the program will get as it is", odd->description),
           fmt::format("type a plain `{}` in its place", odd->plain));
    }
  }
  if (text.starts_with('"')) return;
  static constexpr std::string_view operators[] = {">", ">>", "<", "2>", "2>&1", "&>", "|", "&&"};
  for (const std::string_view word : text::split(text, text::blanks)) {
    if (std::ranges::count(operators, word) == 0) continue;
    return warn(static_cast<std::size_t>(word.data() - text.data()), word.size(),
                fmt::format("no shell reads the arguments, so the program gets `{}` as one of them", word),
                "use `input`, `output` and `error`, or give the whole line as `shell = ...`");
  }
}

void check_getenv(const Suspect& job) {
  const std::optional<Given> given = job.draft.value("getenv");
  if (!given || std::getenv(given->text.c_str()) != nullptr) return;
  for (const std::string_view truth : {"true", "false"}) {
    if (text::edit_distance(given->text.substr(0, 10), truth) != 1) continue;
    job.warn({std::string{given->name}, "this is read as the name of a variable, which is not set",
              fmt::format("did you mean `{}`?", truth)});
  }
}

void check_comments(const Suspect& job) {
  struct Text {
    std::string_view command, attribute;
    bool takes_quotes = false;
  };
  static constexpr Text texts[] = {
      {"arguments", "Args"},
      {"arguments", "Arguments", true},
      {"environment", "Environment", true},
      {"batch_name", "JobBatchName", true},
      {"batch_id", "JobBatchId", true},
      {"job_set_name", "JobSetName", true},
      {"description", "JobDescription", true},
      {"notify_user", "NotifyUser"},
      {"input", "In"},
      {"output", "Out"},
      {"error", "Err"},
      {"log", "UserLog"},
      {"transfer_input_files", "TransferInput"},
      {"transfer_output_files", "TransferOutput"},
      {"transfer_output_remaps", "TransferOutputRemaps"},
  };
  for (const auto& [command, attribute, takes_quotes] : texts) {
    if (ads::string_of(job.ad, attribute).find('#') == npos) continue;
    if (attribute == "Arguments" && job.draft.text("shell")) continue;
    const std::optional<Given> given = job.draft.text(command);
    if (!given) continue;
    const std::string text = without_node(given->text);
    std::size_t from = 0;
    if (takes_quotes && text.starts_with('"')) {
      // Within quotes a `#` is meant, unless it came with some macro.
      job.draft.scope().drop_comments(true);
      const std::string bare = without_node(job.draft.text(command).value_or(Given{}).text);
      job.draft.scope().drop_comments(false);
      from = static_cast<std::size_t>(std::ranges::mismatch(text, bare).in1 - text.begin());
      from -= from < text.size() && from > 0 ? 1U : 0U;
    }
    const std::size_t blank = std::min(text.find(" #", from), text.find("\t#", from));
    if (blank == npos) continue;
    job.warn({std::string{given->name},
              fmt::format("`#` starts no comment here: it is part of the value of {}", given->name),
              "move the comment to a line of its own", Fault::Within::expansion, given->indent + blank + 1});
  }
}

}  // namespace roost::client
