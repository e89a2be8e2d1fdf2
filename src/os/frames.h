#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

// Messages on a stream socket: a 4-byte little-endian length, then that many bytes.
namespace roost::os {

inline constexpr std::size_t largest_frame = std::size_t{256} << 20;

/// What protobuf can parse. It is for a reader that trusts the sender.
inline constexpr std::size_t largest_possible_frame = (std::size_t{2} << 30) - 1;

/// Throws std::length_error if the payload is larger than that.
std::string make_frame(std::string_view payload);

/// The payload of the frame that the bytes begin with, if they hold all of it.
std::optional<std::string_view> first_frame(std::string_view bytes);

/// Blocks until all is sent. Returns false if the other side has gone.
[[nodiscard]] bool send_frame(int socket, std::string_view payload);

/// Cuts a stream into frames. It grows with the bytes that arrive, never with the length that they claim.
class FrameReader {
 public:
  FrameReader() = default;
  explicit FrameReader(std::size_t limit) : limit_{limit} {}

  /// Reads the socket once. Returns false if the other side has gone.
  [[nodiscard]] bool fill(int socket);

  /// The next frame, if the whole of it has been read. Throws std::length_error for an oversized one.
  std::optional<std::string> next();

  bool is_oversized() const;

  /// Blocks for the next frame. Returns nothing if the other side has gone.
  std::optional<std::string> receive(int socket);

 private:
  std::size_t limit_ = largest_frame;
  std::string buffer_;
  std::size_t consumed_ = 0;
};

}  // namespace roost::os
