#include "client/pitfalls.h"

#include "client/text_pitfalls.h"
#include "client/value_pitfalls.h"

namespace roost::client {

void Pitfalls::check(const submit::JobMaker& maker, std::uint32_t proc, const classad::Ad& ad,
                     std::uint32_t count) {
  const Report tell = [this](Weight weight, const submit::Fault& fault) { report_once(weight, fault); };
  submit::Draft draft{maker.index(), maker.identity(), proc, cache_};
  const Suspect job{reading_, ad, count, draft, tell};
  check_lengths(job);

  // Jobs are much alike, so the first of them stand for the rest.
  constexpr std::size_t most_examined = 1000;
  if (++examined_ > most_examined && proc > 0) return;
  files_.check_overwriting(job);
  check_requests(job);
  check_conditions(job);
  if (!job.submission().has_command_line()) {
    check_comments(job);
    check_words(job);
    check_getenv(job);
    check_attribute_names(job);
  }
  files_.check_env_line(job);
}

void Pitfalls::report_once(Weight weight, const submit::Fault& fault) {
  if (weight != Weight::warning ||
      said_.emplace(fault.macro, fault.message.substr(0, fault.message.find(' '))).second)
    report_(weight, fault);
}

}  // namespace roost::client
