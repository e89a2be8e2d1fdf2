// A block is its length in 4 bytes, its checksum in 8, and records. A record is its length in 3 bytes, its
// kind in 1, and its bytes. Numbers are little-endian.
#include "transfer/line.h"

#include <endian.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>
#include <xxhash.h>

#include <array>
#include <cstring>

#include "os/error.h"

namespace roost::transfer {
namespace {

constexpr std::size_t block_header = 12, record_header = 4;
constexpr std::size_t capacity = Line::block_size + record_header;
constexpr std::size_t page = 4096;
constexpr int kind_shift = 24;

void store(char* at, std::uint64_t number, std::size_t size) {
  number = htole64(number);
  std::memcpy(at, &number, size);
}

std::uint64_t load(std::string_view bytes) {
  std::uint64_t number = 0;
  std::memcpy(&number, bytes.data(), bytes.size());
  return le64toh(number);
}

std::size_t moved(ssize_t count) {
  if (count > 0) return static_cast<std::size_t>(count);
  throw LineBroken{count < 0 && errno == EAGAIN ? "the line has fallen silent" : "the line was cut"};
}

[[noreturn]] void refuse_damage() { throw LineBroken{"what came over the line is damaged"}; }

void parse(google::protobuf::MessageLite& message, std::string_view bytes) {
  if (!message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) refuse_damage();
}

}  // namespace

wire::Fault to_fault(const std::system_error& error) {
  constexpr std::size_t longest = 16 << 10;
  std::string_view what = error.what();
  if (const std::string cause = ": " + error.code().message(); what.ends_with(cause))
    what.remove_suffix(cause.size());
  wire::Fault fault;
  fault.set_error_number(error.code().value());
  fault.set_what(std::string{what.substr(0, longest)});
  return fault;
}

std::system_error to_error(const wire::Fault& fault) {
  // It becomes an exit status, and must not pass for success.
  const int code = fault.error_number() > 0 && fault.error_number() < 256 ? fault.error_number() : EIO;
  return {code, std::generic_category(), fault.what()};
}

Line::Line(os::File socket, std::chrono::milliseconds patience)
    : socket_{std::move(socket)},
      outgoing_{std::make_unique_for_overwrite<char[]>(block_header + capacity)},
      incoming_{std::make_unique_for_overwrite<char[]>(capacity)} {
  const timeval limit{patience.count() / 1000, patience.count() % 1000 * 1000};
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO})
    os::check(::setsockopt(socket_.fd(), SOL_SOCKET, option, &limit, sizeof limit), "setsockopt");
  // So that the next block is read while the last is on its way. The kernel may grant less.
  const int buffer = 4 * block_size;
  ::setsockopt(socket_.fd(), SOL_SOCKET, SO_SNDBUF, &buffer, sizeof buffer);
}

void Line::send(const google::protobuf::MessageLite& message) { put(Kind::message, message); }

void Line::send_file(const std::string& path, std::uint64_t expected_size) {
  wire::Fault fault;
  try {
    put_contents(os::File{path, O_RDONLY | O_NONBLOCK | O_NOCTTY}.fd(), path, expected_size);
  } catch (const std::system_error& error) {
    fault = to_fault(error);
  }
  put(Kind::end_of_file, fault);
}

void Line::put_contents(int fd, const std::string& path, std::uint64_t expected_size) {
  for (std::uint64_t total = 0;;) {
    char* const place = reserve(page);
    const std::size_t room = (capacity - filled_ - record_header) / page * page;
    const auto read = [&] { return ::read(fd, place, room); };
    const auto count = static_cast<std::size_t>(os::check(os::uninterrupted(read), "read", path));
    if (count == 0) return;
    commit(Kind::contents, count);
    total += count;
    if (count < room && total == expected_size) return;
  }
}

void Line::put(Kind kind, const google::protobuf::MessageLite& message) {
  const std::size_t size = message.ByteSizeLong();
  if (size > block_size) throw std::system_error{EMSGSIZE, std::generic_category(), "send a message"};
  message.SerializeWithCachedSizesToArray(reinterpret_cast<std::uint8_t*>(reserve(size)));
  commit(kind, size);
}

char* Line::reserve(std::size_t size) {
  if (filled_ + record_header + size > capacity) flush();
  return &outgoing_[block_header + filled_] + record_header;
}

void Line::commit(Kind kind, std::size_t size) {
  store(&outgoing_[block_header + filled_], size | static_cast<std::size_t>(kind) << kind_shift,
        record_header);
  filled_ += record_header + size;
}

void Line::flush() {
  if (filled_ == 0) return;
  store(&outgoing_[0], filled_, 4);
  store(&outgoing_[4], XXH3_64bits_withSeed(&outgoing_[block_header], filled_, blocks_sent_++), 8);
  for (std::string_view rest{outgoing_.get(), block_header + std::exchange(filled_, 0)}; !rest.empty();) {
    const auto send = [&] { return ::send(socket_.fd(), rest.data(), rest.size(), MSG_NOSIGNAL); };
    rest.remove_prefix(moved(os::uninterrupted(send)));
  }
}

bool Line::is_hung_up() const {
  pollfd watched{socket_.fd(), POLLRDHUP};
  return ::poll(&watched, 1, 0) > 0;
}

void Line::receive_into(google::protobuf::MessageLite& message) {
  Record record = next_record();
  while (record.kind != Kind::message) record = next_record();
  parse(message, record.bytes);
}

std::uint64_t Line::receive_file(const std::function<void(std::string_view)>& take) {
  std::uint64_t total = 0;
  Record record = next_record();
  for (; record.kind == Kind::contents; record = next_record()) {
    take(record.bytes);
    total += record.bytes.size();
  }
  if (record.kind != Kind::end_of_file) refuse_damage();
  if (record.bytes.empty()) return total;
  wire::Fault fault;
  parse(fault, record.bytes);
  throw to_error(fault);
}

Line::Record Line::next_record() {
  if (unread_.empty()) read_block();
  if (unread_.size() < record_header) refuse_damage();
  const std::size_t size = load(unread_.substr(0, record_header - 1));
  if (size > unread_.size() - record_header) refuse_damage();
  const Record record{static_cast<Kind>(unread_[record_header - 1]), unread_.substr(record_header, size)};
  unread_.remove_prefix(record_header + size);
  return record;
}

void Line::read_block() {
  flush();
  std::array<char, block_header> header;
  read_exactly(header.data(), header.size());
  const std::size_t size = load({header.data(), 4});
  if (size > capacity) refuse_damage();
  read_exactly(incoming_.get(), size);
  if (XXH3_64bits_withSeed(incoming_.get(), size, blocks_received_++) != load({&header[4], 8}))
    refuse_damage();
  unread_ = {incoming_.get(), size};
}

void Line::read_exactly(char* bytes, std::size_t size) {
  for (std::size_t got = 0; got < size;)
    got +=
        moved(os::uninterrupted([&] { return ::recv(socket_.fd(), bytes + got, size - got, MSG_WAITALL); }));
}

}  // namespace roost::transfer
