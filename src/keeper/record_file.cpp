#include "keeper/record_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

#include "os/error.h"
#include "os/frames.h"
#include "os/lock.h"

namespace roost::keeper {

RecordFile RecordFile::create(const std::string& path) {
  os::File file{path, O_RDWR | O_CREAT | O_EXCL};
  os::check(::flock(file.fd(), LOCK_EX), "lock", path);
  return RecordFile{std::move(file)};
}

std::optional<RecordFile> RecordFile::reuse(const std::string& spare, const std::string& path) {
  os::File file{::open(spare.c_str(), O_RDWR | O_CLOEXEC)};
  if (file && ::flock(file.fd(), LOCK_EX | LOCK_NB) == 0 && std::rename(spare.c_str(), path.c_str()) == 0)
    return RecordFile{std::move(file)};
  ::unlink(spare.c_str());
  return std::nullopt;
}

RecordFile RecordFile::open(const std::string& path) { return RecordFile{os::File{path, O_RDWR}}; }

bool RecordFile::is_locked() const { return os::is_flocked(file_); }

std::optional<launch::RunRecord> RecordFile::load(std::uint64_t run) const {
  os::check(::lseek(fd(), 0, SEEK_SET), "seek in a run's record");
  const std::string bytes = os::read_all(fd());
  launch::RunRecord record;
  const auto payload = os::first_frame(bytes);
  if (!payload || !record.ParseFromString(std::string{*payload}) || record.state().run() != run)
    return std::nullopt;
  return record;
}

void RecordFile::save(const launch::RunRecord& record) const {
  // One write in place: a kill cannot split it, and it needs no new block on a disk that has filled up since.
  const std::string frame = os::make_frame(record.SerializeAsString());
  if (os::check(::pwrite(fd(), frame.data(), frame.size(), 0), "write a run's record") == std::ssize(frame))
    return;
  errno = ENOSPC;
  os::throw_errno("write a run's record");
}

}  // namespace roost::keeper
