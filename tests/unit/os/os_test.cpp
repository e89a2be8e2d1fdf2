#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include <gmock/gmock.h>

#include "os/frames.h"
#include "os/memory.h"
#include "os/processes.h"
#include "os/socket.h"
#include "os/tree.h"
#include "temporary_folder.h"

namespace roost::os {
namespace {

TEST(MemoryLimit, IsTheLowestOnTheWayUpInEitherKindOfCgroup) {
  const TemporaryFolder mount;
  mount.write("job/memory.max", "3000\n");
  mount.write("job/step/memory.max", "max\n");
  mount.write("memory/memory.limit_in_bytes", "5000\n");
  EXPECT_EQ(memory_limit_bytes("0::/job/step\n", mount.path()), 3000);
  EXPECT_EQ(memory_limit_bytes("0::/other\n", mount.path()), std::nullopt);
  EXPECT_EQ(memory_limit_bytes("5:cpu:/job\n4:memory:/docker/abc\n0::/\n", mount.path()), 5000);
  EXPECT_EQ(memory_limit_bytes("0::\n4:memory:\n", mount.path()), std::nullopt);
}

TEST(Frames, SurviveArrivingAByteAtATime) {
  auto [ours, theirs] = socket_pair(SOCK_STREAM);
  FrameReader reader;
  std::vector<std::string> frames;
  for (const char byte : make_frame("one") + make_frame("") + make_frame("three")) {
    write_all(theirs.fd(), {&byte, 1});
    ASSERT_TRUE(reader.fill(ours.fd()));
    if (auto frame = reader.next()) frames.push_back(*frame);
  }
  EXPECT_THAT(frames, testing::ElementsAre("one", "", "three"));
  theirs.close();
  EXPECT_FALSE(reader.receive(ours.fd()));
}

TEST(Frames, AnOversizedOneIsKnownByItsHeader) {
  auto [ours, theirs] = socket_pair(SOCK_STREAM);
  write_all(theirs.fd(), "GET / HTTP/1.1");
  FrameReader reader;
  ASSERT_TRUE(reader.fill(ours.fd()));
  EXPECT_TRUE(reader.is_oversized());
  EXPECT_THROW(reader.next(), std::length_error);
}

TEST(Sockets, APathMayBeLongerThanAnAddress) {
  const TemporaryFolder folder;
  const std::string path = folder.write(std::string(200, 'x') + "/socket", "stale");
  EXPECT_FALSE(connect_to(path));
  const File listener = listen_at(path);
  EXPECT_EQ(peer_user(connect_to(path).fd()), ::geteuid());
}

TEST(Trees, RemovalGoesPastAnyDepthButThroughNoLink) {
  const TemporaryFolder folder;
  const std::string kept = folder.write("outside/kept", "data");
  std::filesystem::create_directory(folder / "tree");
  std::filesystem::create_directory_symlink(folder / "outside", folder / "tree/link");
  File level{folder / "tree", O_RDONLY};
  for (int depth = 0; depth < 3000; ++depth) {
    ASSERT_EQ(::mkdirat(level.fd(), "deep", 0700), 0);
    level = File{::openat(level.fd(), "deep", O_RDONLY)};
  }
  ::fchmod(level.fd(), 0);

  remove_tree(folder / "tree");
  EXPECT_THAT(list_folder(folder.path()), testing::ElementsAre("outside"));
  EXPECT_EQ(read_file(kept), "data");
}

TEST(Processes, WeAreOurParentsDescendant) {
  EXPECT_THAT(descendants_of(::getppid()), testing::Contains(::getpid()));
  EXPECT_GT(process_status(::getpid()).value().resident_kib, 0);
}

}  // namespace
}  // namespace roost::os
