#pragma once

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string_view>

#include "store/contents.h"
#include "store/database.h"

// Between the store's columns and our types.
namespace roost::store {

inline constexpr std::int64_t application_id = 0x726f6f73;  // "roos"

template <typename Message>
Message decode(std::string_view bytes) {
  Message message;
  if (!message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())))
    throw Damaged{"the store is damaged: a " + message.GetTypeName() + " cannot be read"};
  return message;
}

/// For a row that begins with `info, submission`.
inline Set decode_set(const Rows& rows) {
  return {decode<protocol::SetInfo>(rows.bytes(0)),
          std::make_shared<protocol::Submission>(decode<protocol::Submission>(rows.bytes(1)))};
}

inline std::int64_t column(std::uint64_t number) { return static_cast<std::int64_t>(number); }

/// 0 if there is no row.
inline std::int64_t single_integer(Database& database, const char* sql) {
  Rows rows = database.query(sql);
  return rows.next() ? rows.integer(0) : 0;
}

}  // namespace roost::store
