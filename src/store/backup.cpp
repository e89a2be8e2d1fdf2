#include "store/backup.h"

#include <endian.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <filesystem>
#include <functional>
#include <memory>
#include <stdexcept>

#include <fmt/core.h>

#include "model/backup_seal.h"
#include "os/error.h"
#include "store/columns.h"

namespace roost::store {
namespace {

namespace fs = std::filesystem;

constexpr off_t chunk_size = 1 << 20;
constexpr std::array companions{"-wal", "-journal", "-ballast"};

// Where SQLite's header has them.
constexpr off_t version_offset = 60, application_offset = 68;

std::string read_at(const os::File& file, off_t offset, off_t size) {
  std::string bytes(size, '\0');
  bytes.resize(os::check(::pread(file.fd(), bytes.data(), bytes.size(), offset), "read the backup"));
  return bytes;
}

std::int64_t header_number(const os::File& file, off_t offset) {
  std::uint32_t number = 0;
  const std::string bytes = read_at(file, offset, sizeof number);
  std::memcpy(&number, bytes.data(), bytes.size());
  return be32toh(number);
}

off_t size_of(const os::File& file) {
  struct stat status{};
  os::check(::fstat(file.fd(), &status), "stat");
  return S_ISREG(status.st_mode) ? status.st_size : 0;
}

void for_each_chunk(const os::File& file, off_t size, const std::function<void(std::string_view)>& take) {
  for (off_t offset = 0; offset < size; offset += chunk_size)
    take(read_at(file, offset, std::min(chunk_size, size - offset)));
}

/// SQLite's own check sees the shape of the file, and not a changed byte within a row.
std::string trailer_for(const os::File& file, off_t size) {
  const std::unique_ptr<XXH3_state_t, XXH_errorcode (*)(XXH3_state_t*)> state{XXH3_createState(),
                                                                              XXH3_freeState};
  XXH3_64bits_reset(state.get());
  for_each_chunk(file, size, [&](std::string_view bytes) {
    XXH3_64bits_update(state.get(), bytes.data(), bytes.size());
  });
  XXH64_canonical_t sum;
  XXH64_canonicalFromHash(&sum, XXH3_64bits_digest(state.get()));
  return std::string{backup_seal}.append(std::begin(sum.digest), std::end(sum.digest));
}

void enclose(const std::string& path, const Enclosures& enclosures) {
  Database copy{path};
  copy.script(
      "PRAGMA synchronous = OFF; DELETE FROM departure;"
      "CREATE TABLE enclosures(name BLOB PRIMARY KEY, content BLOB NOT NULL)");
  for (const auto& [name, content] : enclosures)
    copy.run("INSERT INTO enclosures VALUES(?, ?)", name, content);
}

}  // namespace

void Store::back_up(const std::string& path, const Enclosures& enclosures) try {
  const os::File file{path, O_RDWR | O_CREAT | O_TRUNC | O_APPEND};
  database_.run("VACUUM INTO CAST(? AS TEXT)", path);
  enclose(path, enclosures);
  os::write_all(file.fd(), trailer_for(file, size_of(file)), path);
} catch (const std::exception&) {
  remove_store(path);
  throw;
}

std::optional<protocol::Join> Store::departure() {
  Rows rows = database_.query("SELECT destination FROM departure");
  if (!rows.next()) return std::nullopt;
  return decode<protocol::Join>(rows.bytes(0));
}

void Store::depart(const protocol::Join& destination) {
  database_.transact([&] {
    database_.run("INSERT OR REPLACE INTO departure VALUES(1, ?)", destination.SerializeAsString());
  });
}

void Store::set_host(const std::string& host) { database_.run("UPDATE pool SET host = ?", host); }

void Store::rename_log_writers(const std::function<std::string(const std::string&)>& new_name) {
  std::vector<std::string> writers;
  for (Rows rows = database_.query("SELECT writer FROM outbox UNION SELECT writer FROM logs"); rows.next();)
    writers.emplace_back(rows.bytes(0));
  database_.transact([&] {
    for (const std::string& writer : writers) {
      database_.run("UPDATE outbox SET writer = ? WHERE writer = ?", new_name(writer), writer);
      database_.run("UPDATE OR REPLACE logs SET writer = ? WHERE writer = ?", new_name(writer), writer);
    }
  });
}

void check_backup(const os::File& file, const std::string& name) {
  const off_t size = size_of(file) - backup_trailer_size;
  if (size <= 0 || header_number(file, application_offset) != application_id)
    throw std::runtime_error{fmt::format("'{}' is not a file that `roost backup` has written", name)};
  if (const std::int64_t format = header_number(file, version_offset); format > format_version) {
    throw std::runtime_error{
        fmt::format("the backup '{}' has format {}, and this roost knows formats up to {}. Upgrade roost on "
                    "this machine.",
                    name, format, format_version)};
  }
  if (read_at(file, size, backup_trailer_size) != trailer_for(file, size))
    throw std::runtime_error{
        fmt::format("the backup '{}' is damaged or incomplete: its checksum is wrong", name)};
}

Enclosures unpack_backup(const os::File& file, const std::string& path) {
  remove_store(path);
  const os::File copy{path, O_WRONLY | O_CREAT | O_EXCL};
  for_each_chunk(file, size_of(file) - backup_trailer_size,
                 [&](std::string_view bytes) { os::write_all(copy.fd(), bytes, path); });
  os::check(::fsync(copy.fd()), "sync", path);
  Database database{path};
  Enclosures enclosures;
  for (Rows rows = database.query("SELECT name, content FROM enclosures"); rows.next();)
    enclosures.emplace(rows.bytes(0), rows.bytes(1));
  database.script("DROP TABLE enclosures");
  return enclosures;
}

bool is_of_later_format(const std::string& path) {
  const os::File file{path, O_RDONLY};
  return header_number(file, application_offset) == application_id &&
         header_number(file, version_offset) > format_version;
}

std::string set_aside(const std::string& path, const std::string& suffix) {
  std::string aside = path + suffix;
  for (int number = 2; fs::exists(aside); ++number) aside = fmt::format("{}{}{}", path, suffix, number);
  fs::rename(path, aside);  // First, or a crash could leave it to be opened without its log.
  if (fs::exists(path + "-wal")) fs::rename(path + "-wal", aside + "-wal");
  remove_store(path);
  return aside;
}

void remove_store(const std::string& path) {
  ::unlink(path.c_str());
  for (const char* suffix : companions) ::unlink((path + suffix).c_str());
}

}  // namespace roost::store
