#include "os/socket.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include <fmt/core.h>

#include "os/error.h"

namespace roost::os {
namespace {

/// An address has room for 107 bytes, so the path's folder is reached through a descriptor.
int with_address(const File& socket, const std::string& path, int (*call)(int, const sockaddr*, socklen_t)) {
  const std::size_t slash = path.rfind('/');
  const File folder{::open(path.substr(0, slash).c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)};
  if (!folder) return -1;
  sockaddr_un address{.sun_family = AF_UNIX};
  fmt::format("/proc/self/fd/{}{}", folder.fd(), path.substr(slash))
      .copy(address.sun_path, sizeof address.sun_path - 1);
  return uninterrupted(
      [&] { return call(socket.fd(), reinterpret_cast<const sockaddr*>(&address), sizeof address); });
}

File stream_socket() { return File{check(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket")}; }

/// A message of one byte, with room for one descriptor.
struct FileMessage {
  FileMessage() = default;
  FileMessage(const FileMessage&) = delete;
  FileMessage& operator=(const FileMessage&) = delete;

  char byte = 0;
  iovec data{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr header{
      .msg_iov = &data, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
};

ucred peer_of(int socket) {
  ucred credentials{};
  socklen_t size = sizeof credentials;
  check(::getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &credentials, &size), "SO_PEERCRED");
  return credentials;
}

}  // namespace

File listen_at(const std::string& path) {
  File socket = stream_socket();
  ::unlink(path.c_str());
  check(with_address(socket, path, ::bind), "bind", path);
  check(::listen(socket.fd(), SOMAXCONN), "listen at", path);
  return socket;
}

File connect_to(const std::string& path) {
  File socket = stream_socket();
  if (with_address(socket, path, ::connect) == 0) return socket;
  if (errno != ENOENT && errno != ECONNREFUSED) throw_errno("connect to", path);
  return {};
}

std::pair<File, File> socket_pair(int type) {
  std::array<int, 2> ends{};
  check(::socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends.data()), "socketpair");
  return {File{ends[0]}, File{ends[1]}};
}

bool send_file(int socket, int fd) {
  FileMessage message;
  cmsghdr* rights = CMSG_FIRSTHDR(&message.header);
  rights->cmsg_len = CMSG_LEN(sizeof fd);
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(rights), &fd, sizeof fd);
  return uninterrupted([&] { return ::sendmsg(socket, &message.header, MSG_NOSIGNAL); }) > 0;
}

File receive_file(int socket) {
  FileMessage message;
  if (uninterrupted([&] { return ::recvmsg(socket, &message.header, MSG_CMSG_CLOEXEC); }) <= 0) return {};
  int fd = -1;
  if (const cmsghdr* rights = CMSG_FIRSTHDR(&message.header)) std::memcpy(&fd, CMSG_DATA(rights), sizeof fd);
  return File{fd};
}

uid_t peer_user(int socket) { return peer_of(socket).uid; }
pid_t peer_process(int socket) { return peer_of(socket).pid; }

}  // namespace roost::os
