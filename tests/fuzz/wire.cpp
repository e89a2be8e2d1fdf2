#include "wire.h"

#include <array>
#include <bit>
#include <limits>
#include <random>

#include <google/protobuf/io/coded_stream.h>

#include "words.h"

// Being outside the namespace roost, its branches do not count as coverage.
namespace {

using roost::fuzz::Field;
using Limits = std::numeric_limits<double>;

void append_varint(std::string& bytes, std::uint64_t value) {
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  bytes += static_cast<char>(value);
}

std::vector<Field> parse(std::string_view bytes) {
  google::protobuf::io::CodedInputStream input{reinterpret_cast<const std::uint8_t*>(bytes.data()),
                                               static_cast<int>(bytes.size())};
  std::vector<Field> fields;
  while (input.CurrentPosition() < std::ssize(bytes)) {
    const std::uint32_t tag = input.ReadTag();
    Field& field = fields.emplace_back(Field{tag >> 3, static_cast<Field::Type>(tag & 7)});
    std::uint32_t word = 0;
    bool is_whole = false;
    switch (field.type) {
      case Field::varint: is_whole = input.ReadVarint64(&field.value); break;
      case Field::fixed64: is_whole = input.ReadLittleEndian64(&field.value); break;
      case Field::fixed32:
        is_whole = input.ReadLittleEndian32(&word);
        field.value = word;
        break;
      case Field::delimited:
        is_whole = input.ReadVarint32(&word) && word <= bytes.size() &&
                   input.ReadString(&field.bytes, static_cast<int>(word));
    }
    if (!is_whole || field.number == 0) return {};
  }
  return fields;
}

std::string serialize(const std::vector<Field>& fields) {
  std::string bytes;
  for (const Field& field : fields) {
    append_varint(bytes, field.number << 3 | field.type);
    if (field.type == Field::varint) {
      append_varint(bytes, field.value);
    } else if (field.type == Field::delimited) {
      append_varint(bytes, field.bytes.size());
      bytes += field.bytes;
    } else {
      for (int at = 0; at < (field.type == Field::fixed64 ? 8 : 4); ++at)
        bytes += static_cast<char>(field.value >> 8 * at);
    }
  }
  return bytes;
}

std::string sane(std::string_view bytes) {
  constexpr std::uint64_t bound = std::uint64_t{1} << 42;
  std::vector<Field> fields = parse(bytes);
  for (Field& field : fields) {
    if (field.type == Field::varint) field.value %= bound;
    if (field.type == Field::delimited) field.bytes = sane(field.bytes);
    if (field.type == Field::fixed64 && field.value > std::bit_cast<std::uint64_t>(1e6)) field.value = 0;
  }
  return fields.empty() ? std::string{bytes} : serialize(fields);
}

class Mutator {
 public:
  explicit Mutator(unsigned seed) : random_{seed} {}

  std::size_t below(std::size_t bound) { return random_() % bound; }

  std::string mutate(std::vector<Field> fields) {
    constexpr std::array types{Field::varint,    Field::varint,    Field::varint,
                               Field::delimited, Field::delimited, Field::fixed64};
    const std::size_t choice = below(12);
    if (fields.empty() || choice < 2) {
      // Most messages have only a few fields.
      const auto number = static_cast<std::uint32_t>(1 + below(1 + below(36)));
      change(*fields.insert(somewhere_in(fields), Field{number, types[below(types.size())]}));
    } else if (choice == 2) {
      fields.erase(fields.begin() + static_cast<std::ptrdiff_t>(below(fields.size())));
    } else if (choice == 3) {
      const Field copy = fields[below(fields.size())];
      fields.insert(somewhere_in(fields), copy);
    } else {
      change(fields[below(fields.size())]);
    }
    return serialize(fields);
  }

 private:
  std::vector<Field>::iterator somewhere_in(std::vector<Field>& fields) {
    return fields.begin() + static_cast<std::ptrdiff_t>(below(fields.size() + 1));
  }

  void change(Field& field) {
    constexpr std::array reals{
        0.0, 0.5, -1.0, 1e18, 1e300, Limits::denorm_min(), Limits::infinity(), Limits::quiet_NaN()};
    if (field.type == Field::varint) {
      field.value = awkward_number(field.value);
    } else if (field.type == Field::fixed64) {
      field.value = std::bit_cast<std::uint64_t>(reals[below(reals.size())]);
    } else if (field.type == Field::fixed32) {
      field.value = random_();
    } else if (std::vector<Field> inner = parse(field.bytes);
               field.bytes.empty() ? below(2) == 0 : !inner.empty() && below(16) != 0) {
      field.bytes = mutate(std::move(inner));
    } else {
      field.bytes = roost::fuzz::mutate_text(field.bytes, random_());
    }
  }

  std::uint64_t awkward_number(std::uint64_t old) {
    constexpr std::array edges{0, 31, 32, 63};
    switch (below(5)) {
      case 0: return old + below(3) - 1;
      case 1: return (std::uint64_t{1} << edges[below(edges.size())]) - below(3);
      case 2: return std::uint64_t{1} << below(64);
      default: return below(12);
    }
  }

  std::mt19937 random_;
};

}  // namespace

namespace roost::fuzz {

Field field(std::uint32_t number, std::uint64_t value) { return {number, Field::varint, value}; }
Field field(std::uint32_t number, std::string bytes) {
  return {number, Field::delimited, 0, std::move(bytes)};
}
Field field(std::uint32_t number, const google::protobuf::MessageLite& message) {
  return field(number, message.SerializeAsString());
}

std::vector<Field> fields_of(std::string_view bytes) { return parse(bytes); }
std::string to_wire(const std::vector<Field>& fields) { return serialize(fields); }

std::string with_sane_numbers(std::string_view bytes) { return sane(bytes); }

const Field& Steps::next() {
  if (are_over()) throw std::runtime_error{"the input has ended"};
  return fields_[taken_++];
}

std::string mutate_message(std::string_view bytes, unsigned seed) {
  Mutator mutator{seed};
  std::string changed{bytes};
  for (std::size_t count = 1 + mutator.below(3); count > 0; --count) changed = mutator.mutate(parse(changed));
  return changed;
}

}  // namespace roost::fuzz
