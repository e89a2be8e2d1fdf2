#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>

#include "os/file.h"
#include "transfer/wire.pb.h"

namespace roost::transfer {

/// The other side has gone or fallen silent, or what came from it is damaged. Another call may do better.
struct LineBroken : std::runtime_error {
  using std::runtime_error::runtime_error;
};

wire::Fault to_fault(const std::system_error& error);
std::system_error to_error(const wire::Fault& fault);

/// Messages and files' contents on a call's socket. They are packed into large blocks, so that a thousand
/// small files cost a few writes. Each block has a checksum, and nothing of it is used before that is
/// checked. Every function may throw LineBroken.
class Line {
 public:
  /// The most that a message may take.
  static constexpr std::size_t block_size = (256 + 4) << 10;

  /// It counts as broken once no byte has moved for `patience`.
  Line(os::File socket, std::chrono::milliseconds patience);

  void send(const google::protobuf::MessageLite& message);
  /// A failure to read the file is the receiver's to throw. `expected_size` only saves a system call.
  void send_file(const std::string& path, std::uint64_t expected_size);
  void flush();
  bool is_hung_up() const;

  /// Flushes first, and passes over any contents that have not been taken.
  template <typename Message>
  Message receive() {
    Message message;
    receive_into(message);
    return message;
  }

  /// Returns the file's size. Throws std::system_error if the sender could not read it.
  std::uint64_t receive_file(const std::function<void(std::string_view)>& take);

 private:
  enum class Kind : std::uint8_t { message, contents, end_of_file };
  struct Record {
    Kind kind;
    std::string_view bytes;
  };

  void put(Kind kind, const google::protobuf::MessageLite& message);
  void put_contents(int fd, const std::string& path, std::uint64_t expected_size);
  /// Where the bytes of the next record go, with room for at least so many.
  char* reserve(std::size_t size);
  void commit(Kind kind, std::size_t size);

  void receive_into(google::protobuf::MessageLite& message);
  Record next_record();
  void read_block();
  void read_exactly(char* bytes, std::size_t size);

  os::File socket_;
  std::unique_ptr<char[]> outgoing_, incoming_;
  std::size_t filled_ = 0;
  std::string_view unread_;
  /// They seed the checksums, so that a block which is lost or doubled shows too.
  std::uint64_t blocks_sent_ = 0, blocks_received_ = 0;
};

}  // namespace roost::transfer
