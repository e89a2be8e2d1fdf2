// `roost restore`, of a backup in which any value may have been changed, and then given the right checksum.
#include <xxhash.h>

#include <deque>

#include "daemon/backup.h"
#include "daemon/restore.h"
#include "os/file.h"
#include "pool.h"
#include "protocol/token.h"
#include "store/database.h"
#include "target.h"
#include "wire.h"

namespace roost::fuzz {
namespace {

/// The fields of an input. Each number from `first_cell` on stands for one value in the store.
enum Part : std::uint32_t { departure = 1, changed_byte, cut_to_length, first_cell };

constexpr const char* backup_path = "/work/pool.backup";
constexpr std::string_view seal = "roostbak";

struct Cell {
  std::string update;
  Field value;
};

/// The backup of a pool that has jobs, without its checksum.
struct Original {
  Original() {
    Pool pool;
    pool.fill();
    const daemon::Belongings belongings{.node = pool.node(),
                                        .place = "elsewhere",
                                        .taken_at = to_millis(pool.now),
                                        .authority = "key",
                                        .settings = "LISTEN = head:9620\n",
                                        .pool_settings = "LISTEN = head:9620\nNODES_FILE = /nodes\n",
                                        .nodes = "n2 np=2\n"};
    pool.store().back_up(backup_path, belongings.wrap());
    bytes = os::read_file(backup_path);
    bytes.resize(bytes.size() - seal.size() - sizeof(XXH64_canonical_t));
    os::write_file(backup_path, bytes);
    find_cells();
  }

  void find_cells() {
    store::Database database{backup_path};
    std::deque<std::string> queries;  // The database knows each by its address.
    for (store::Rows columns = database.query(
             "SELECT t.name, c.name, c.type = 'BLOB' FROM sqlite_master t, pragma_table_info(t.name) c");
         columns.next();) {
      const std::string_view table = columns.bytes(0), column = columns.bytes(1);
      const std::string& query =
          queries.emplace_back(fmt::format("SELECT DISTINCT {} FROM {}", column, table));
      for (store::Rows values = database.query(query.c_str()); values.next();) {
        const auto number = static_cast<std::uint32_t>(first_cell + cells.size());
        cells.push_back({fmt::format("UPDATE OR IGNORE {0} SET {1} = ? WHERE {1} = ?", table, column),
                         columns.integer(2) != 0 ? field(number, std::string{values.bytes(0)})
                                                 : field(number, values.integer(0))});
      }
    }
  }

  std::string bytes;
  std::vector<Cell> cells;
};

const Original& original() {
  static const Original made;
  return made;
}

void change_values(const std::vector<Field>& parts) {
  store::Database database{backup_path};
  for (const Field& part : parts) {
    if (part.number == departure)
      database.run("REPLACE INTO enclosures VALUES(?, ?)", std::string{"departure"}, part.bytes);
    if (part.number < first_cell || part.number - first_cell >= original().cells.size()) continue;
    const auto& [update, old] = original().cells[part.number - first_cell];
    if (old.type == Field::delimited) {
      database.run(update.c_str(), part.bytes, old.bytes);
    } else {
      database.run(update.c_str(), static_cast<std::int64_t>(part.value),
                   static_cast<std::int64_t>(old.value));
    }
  }
}

bool restores(std::string_view input) {
  const std::vector<Field> parts = fields_of(with_sane_numbers(input));
  os::write_file(backup_path, original().bytes);
  change_values(parts);
  std::string bytes = os::read_file(backup_path);
  for (const Field& part : parts) {
    if (part.number == changed_byte) bytes[(part.value >> 8) % bytes.size()] = static_cast<char>(part.value);
  }
  XXH64_canonical_t sum;
  XXH64_canonicalFromHash(&sum, XXH3_64bits(bytes.data(), bytes.size()));
  bytes.append(seal).append(std::begin(sum.digest), std::end(sum.digest));
  for (const Field& part : parts) {
    if (part.number == cut_to_length) bytes.resize(std::min<std::size_t>(part.value, bytes.size()));
  }
  os::write_file(backup_path, bytes);
  return accepts([] { daemon::restore(Home{"/work/home"}, backup_path); });
}

void try_backup(std::string_view input) { restores(input); }

std::vector<std::string> backups() {
  protocol::Join move;
  move.set_address("new:9620");
  const std::string part(protocol::Token::part_size, 's');
  move.set_token(protocol::to_text({part, part}));
  std::vector<std::string> examples{to_wire({field(departure, move)}),
                                    to_wire({field(changed_byte, 4097 << 8)}),
                                    to_wire({field(cut_to_length, 4096)})};
  expect(restores(examples.front()), "the example is restored");
  for (const Cell& cell : original().cells) examples.push_back(to_wire({cell.value}));
  return examples;
}

const Target backup_files{"backup", try_backup, backups};

}  // namespace
}  // namespace roost::fuzz
