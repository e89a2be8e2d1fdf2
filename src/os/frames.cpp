#include "os/frames.h"

#include <endian.h>
#include <sys/socket.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <stdexcept>

#include <fmt/core.h>

#include "os/error.h"

namespace roost::os {
namespace {

constexpr std::size_t header_size = sizeof(std::uint32_t);

void check_size(std::size_t size, std::size_t limit) {
  if (size <= limit) return;
  throw std::length_error{
      fmt::format("a message of {} MiB is over the limit of {} MiB", size >> 20, limit >> 20)};
}

std::size_t claimed_size(std::string_view bytes) {
  std::uint32_t header = 0;
  if (bytes.size() >= header_size) std::memcpy(&header, bytes.data(), header_size);
  return le32toh(header);
}

bool peer_has_gone() { return errno == EPIPE || errno == ECONNRESET; }

}  // namespace

std::string make_frame(std::string_view payload) {
  check_size(payload.size(), largest_possible_frame);
  const std::uint32_t header = htole32(payload.size());
  std::string frame;
  frame.reserve(header_size + payload.size());
  frame.append(reinterpret_cast<const char*>(&header), header_size).append(payload);
  return frame;
}

std::optional<std::string_view> first_frame(std::string_view bytes) {
  if (bytes.size() < header_size + claimed_size(bytes)) return std::nullopt;
  return bytes.substr(header_size, claimed_size(bytes));
}

bool send_frame(int socket, std::string_view payload) {
  const std::string frame = make_frame(payload);
  for (std::string_view rest = frame; !rest.empty();) {
    const ssize_t sent =
        uninterrupted([&] { return ::send(socket, rest.data(), rest.size(), MSG_NOSIGNAL); });
    if (sent < 0 && peer_has_gone()) return false;
    rest.remove_prefix(check(sent, "send"));
  }
  return true;
}

bool FrameReader::fill(int socket) {
  std::array<char, 65536> chunk;
  const ssize_t count = uninterrupted([&] { return ::recv(socket, chunk.data(), chunk.size(), 0); });
  if (count < 0 && errno == EAGAIN) return true;
  if (count == 0 || (count < 0 && peer_has_gone())) return false;
  buffer_.erase(0, consumed_);
  consumed_ = 0;
  buffer_.append(chunk.data(), check(count, "recv"));
  return true;
}

std::optional<std::string> FrameReader::next() {
  const std::string_view unread = std::string_view{buffer_}.substr(consumed_);
  check_size(claimed_size(unread), limit_);
  const auto payload = first_frame(unread);
  if (!payload) return std::nullopt;

  std::string frame{*payload};
  consumed_ += header_size + frame.size();
  if (consumed_ == buffer_.size()) {
    std::string{}.swap(buffer_);  // So that one large message does not stay in memory.
    consumed_ = 0;
  }
  return frame;
}

bool FrameReader::is_oversized() const {
  return claimed_size(std::string_view{buffer_}.substr(consumed_)) > limit_;
}

std::optional<std::string> FrameReader::receive(int socket) {
  while (true) {
    if (auto frame = next()) return frame;
    if (!fill(socket)) return std::nullopt;
  }
}

}  // namespace roost::os
