#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>

namespace roost::protocol {
class Submission;
}

namespace roost::submit {

/// Something that happens to a job, and that its owner may ask to be told of.
enum class Occasion : std::uint8_t {
  started,
  succeeded,
  failed,     ///< By its exit status.
  killed,     ///< By a signal, or at a limit.
  aborted,    ///< Held or cancelled, and not by its owner.
  cancelled,  ///< By its owner, after it had started.
  withdrawn,  ///< By its owner, before that.
  suspended,
  requeued
};

class Occasions {
 public:
  constexpr Occasions(std::initializer_list<Occasion> some = {}) {
    for (const Occasion each : some) bits_ |= 1U << static_cast<unsigned>(each);
  }

  /// Reads the words of `notify_on`. Nothing if one is unknown.
  static std::optional<Occasions> parse(std::string_view words);
  static constexpr std::string_view known_words =
      "start, end, exit, success, failure, abort, cancel, suspend, requeue or never";

  bool empty() const { return bits_ == 0; }
  bool has(Occasion one) const { return (bits_ & Occasions{one}.bits_) != 0; }

 private:
  unsigned bits_ = 0;
};

/// For the name of a macro or an attribute. It errs towards yes.
bool is_about_notices(std::string_view name);

/// Takes next to no time, and spares nearly every set a closer look: without this, none of its jobs asks.
bool mentions_notices(const protocol::Submission& submission);

}  // namespace roost::submit
