#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <google/protobuf/message_lite.h>

// Protobuf's wire format, without a schema. A target that takes a series of messages reads its input as
// fields, whose numbers say what each one is.
namespace roost::fuzz {

/// What is malformed gives as much as came before the fault.
template <typename Message>
Message parsed(const std::string& bytes) {
  Message message;
  std::ignore = message.ParseFromString(bytes);
  return message;
}

struct Field {
  enum Type : std::uint8_t { varint = 0, fixed64 = 1, delimited = 2, fixed32 = 5 };

  std::uint32_t number = 0;
  Type type = varint;
  std::uint64_t value = 0;
  std::string bytes;

  template <typename Message>
  Message as() const {
    return parsed<Message>(bytes);
  }
};

Field field(std::uint32_t number, std::uint64_t value = 0);
Field field(std::uint32_t number, std::string bytes);
Field field(std::uint32_t number, const google::protobuf::MessageLite& message);

/// Empty unless all of the bytes are fields.
std::vector<Field> fields_of(std::string_view bytes);
std::string to_wire(const std::vector<Field>& fields);

/// With no number beyond any time in milliseconds, and no real one out of a load's range, at any depth. Our
/// own programs on one machine trust each other's figures that far.
std::string with_sane_numbers(std::string_view bytes);

/// An input's fields, for a target that takes one whenever its program is idle.
class Steps {
 public:
  explicit Steps(std::string_view input) : fields_{fields_of(input)} {}

  bool are_over() const { return taken_ == fields_.size(); }
  /// Throws std::runtime_error if they are over.
  const Field& next();

 private:
  std::vector<Field> fields_;
  std::size_t taken_ = 0;
};

/// Changes a few fields, at any depth. Changing bytes would nearly always break the lengths around them.
std::string mutate_message(std::string_view bytes, unsigned seed);

}  // namespace roost::fuzz
