#include "engines/condor_options.h"

#include <algorithm>
#include <array>
#include <stdexcept>
#include <string_view>

#include <fmt/core.h>

#include "text/strings.h"

namespace roost::engines {
namespace {

struct Reserved {
  std::string_view keys;  ///< As plain_key() gives them.
  std::string_view reason;
};

constexpr auto reserved = std::to_array<Reserved>({
    {"requestcpus machinecount", "use --cpus"},
    {"requestgpus", "use --gpus"},
    {"executable cmd arguments args transferexecutable queue", "the job is roost's agent"},
    {"initialdir iwd input output error log transferinputfiles transferoutputfiles shouldtransferfiles "
     "whentotransferoutput streamerror",
     "roost keeps an allocation's files itself: use --folder"},
    {"maxretries retryuntil onexitremove periodicrelease checkpointexitcode",
     "an allocation can join the pool only once"},
    {"roostoutlet roostallocation", "roost finds its allocations by it"},
});

/// The same for request_cpus, RequestCpus, +RequestCpus and MY.RequestCpus.
std::string plain_key(std::string_view key) {
  if (key.starts_with('+')) key.remove_prefix(1);
  if (text::starts_with_ignoring_case(key, "my.")) key.remove_prefix(3);
  return text::replace_all(text::lower(key), "_", "");
}

void add_line(CondorOptions& options, std::string_view line, const protocol::Shape& shape) {
  const std::size_t equals = line.find('=');
  const std::string_view key = text::trim(line.substr(0, equals));
  const auto refuse = [&](std::string_view reason) {
    throw std::runtime_error{fmt::format("`{}` cannot be a submit argument: {}", line, reason)};
  };
  if (equals == std::string_view::npos || key.empty() ||
      key.find_first_of(" \t:@#") != std::string_view::npos)
    refuse("write KEY=VALUE, as in a submit file");
  const std::string_view value = text::trim(line.substr(equals + 1));
  if (line.find_first_of("\r\n") != std::string_view::npos || value.ends_with('\\'))
    refuse("keep to one line");

  const std::string plain = plain_key(key);
  for (const auto& [keys, reason] : reserved) {
    if (std::ranges::count(text::split(keys), plain) > 0) refuse(reason);
  }
  if (plain == "requestmemory" && shape.memory_mib() > 0) refuse("--memory says how much already");
  if (plain == "requestdisk" && shape.disk_kib() > 0) refuse("--disk says how much already");
  options.sets_memory |= plain == "requestmemory";
  options.sets_disk |= plain == "requestdisk";
  if (plain == "requirements") {
    options.requirements = value;
  } else if (plain == "periodicremove") {
    options.periodic_remove = value;
  } else {
    options.lines.append(line).append("\n");
  }
}

}  // namespace

CondorOptions condor_options(const protocol::Outlet& outlet) {
  CondorOptions options;
  const auto& arguments = outlet.route().submit_arguments();
  for (int i = 0; i < arguments.size(); ++i) {
    const std::string_view argument = text::trim(arguments[i]);
    if (!argument.starts_with('-')) {
      add_line(options, argument, outlet.shape());
      continue;
    }
    const std::string_view flag = argument.substr(0, argument.find_first_of(text::blanks));
    const auto is = [&](std::string_view name) {
      return flag.size() > 1 && name.starts_with(flag.substr(flag.starts_with("--") ? 1 : 0));
    };
    if (!is("-append") && !is("-batch-name") && !is("-name") && !is("-pool")) {
      throw std::runtime_error{
          fmt::format("condor_submit's {} cannot be a submit argument: give KEY=VALUE, -append, -batch-name, "
                      "-name or -pool",
                      flag)};
    }
    std::string value{text::trim(argument.substr(flag.size()))};
    if (value.empty() && ++i < arguments.size()) value = arguments[i];
    if (value.empty()) throw std::runtime_error{fmt::format("condor_submit's {} needs a value", flag)};

    if (is("-append")) {
      add_line(options, value, outlet.shape());
    } else if (is("-batch-name")) {
      add_line(options, fmt::format("batch_name = {}", value), outlet.shape());
    } else if (is("-name")) {
      options.schedd = {"-name", value};
    } else {
      options.pool = {"-pool", value};
    }
  }
  return options;
}

}  // namespace roost::engines
