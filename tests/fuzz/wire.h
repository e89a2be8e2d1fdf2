#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <google/protobuf/message_lite.h>

// Protobuf's wire format, without a schema. A target that takes a series of messages reads its input as
// fields, whose numbers say what each one is.
namespace roost::fuzz {

struct Field {
  enum Type : std::uint8_t { varint = 0, fixed64 = 1, delimited = 2, fixed32 = 5 };

  std::uint32_t number = 0;
  Type type = varint;
  std::uint64_t value = 0;
  std::string bytes;

  /// What is malformed gives as much as came before the fault.
  template <typename Message>
  Message as() const {
    Message message;
    std::ignore = message.ParseFromString(bytes);
    return message;
  }
};

Field field(std::uint32_t number, std::uint64_t value = 0);
Field field(std::uint32_t number, std::string bytes);
Field field(std::uint32_t number, const google::protobuf::MessageLite& message);

/// Empty unless all of the bytes are fields.
std::vector<Field> fields_of(std::string_view bytes);
std::string to_wire(const std::vector<Field>& fields);

/// Changes a few fields, at any depth. Changing bytes would nearly always break the lengths around them.
std::string mutate_message(std::string_view bytes, unsigned seed);

}  // namespace roost::fuzz
