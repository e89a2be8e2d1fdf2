#include "eventlog/reader.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

namespace roost::eventlog {
namespace {

using namespace std::string_literals;

constexpr const char* submit = "000 (012.003.000) 2026-12-25 10:29:22 Job submitted from host: <a>\n...\n";

/// "number/job" for each record.
std::string summary(std::string_view log, std::size_t step) {
  Reader reader;
  std::string seen;
  for (std::size_t at = 0; at < log.size(); at += step) {
    reader.feed(log.substr(at, step));
    while (const auto record = reader.next()) {
      seen += fmt::format("{}/{} ", static_cast<int>(record->number), to_string(record->job));
    }
  }
  return seen;
}

TEST(Reader, YieldsWholeRecordsHoweverTheBytesArrive) {
  const std::pair<std::string, const char*> cases[] = {
      {submit, "0/12.3 "},
      {submit + "005 (1234.5678.000) 12/25 10:29:22 Job terminated.\n\t(1) Normal\n\n...\n"s,
       "0/12.3 5/1234.5678 "},
      {"028 (001.000.000) 2026-12-25T10:29:22.123Z Job ad\r\nA = 1\r\n...\r\n", "28/1.0 "},
      {"028 (001.000.000) 12/25 10:29:22 Job ad\rA = 1\r...\r"s + submit, "28/1.0 0/12.3 "},
      {"028 (001.000.000) 12/25 10:29:22 Job ad \nA = 1 \n... \n", "28/1.0 "},
      {"\xef\xbb\xbf"s + submit, "0/12.3 "},
      {"\0\0\0"s + submit, "0/12.3 "},
      {"junk\n...\n12 (1.0.0) x\n...\n"s + submit, "0/12.3 "},
      {"005 (001.000.000) 12/25 10:29:22 Job terminated.\n\t(1) Nor\n"s + submit, "0/12.3 "},
      {"035 (001.-01.000) 12/25 10:29:22 Cluster submitted\n...\n", ""},
      {"000 (99999999999.000.000) 12/25 10:29:22 x\n...\n", ""},
      {"012 (001.000.000) 12/25 10:29:22 Job was held.\n\t...\n\t005 (001.000.000) x\n..", ""},
      {"013 (001.000.000) 12/25 10:29:22 Job was released.\n...", "13/1.0 "},
      {"013 (001.000.000) 12/25 10:29:22 Job was released.\n..."s + submit, "13/1.0 0/12.3 "},
  };
  for (const auto& [log, expected] : cases) {
    for (const std::size_t step : {1, 7, 4096}) EXPECT_EQ(summary(log, step), expected) << log;
  }
}

TEST(Reader, GivesTheTextWithoutCarriageReturnsOrTheClosingLine) {
  Reader reader;
  reader.feed("013 (001.000.000) 12/25 10:29:22 Job was released.\r");
  reader.feed("\n\twhy\r...\r\n");
  EXPECT_EQ(reader.next().value().text, "013 (001.000.000) 12/25 10:29:22 Job was released.\n\twhy\n");
}

TEST(Reader, PassesOverAnEndlessLine) {
  EXPECT_EQ(summary(std::string(3 * Reader::longest_record, 'x') + submit + submit, 65536), "0/12.3 ");
}

}  // namespace
}  // namespace roost::eventlog
