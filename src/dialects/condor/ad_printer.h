#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "classad/ad.h"
#include "dialects/condor/flags.h"
#include "dialects/condor/layout.h"

namespace roost::condor {

inline constexpr auto output_flags = std::to_array<Flag>({
    {"autoformat", 5, "<expr>...", "Print these values of each ad", "jlhVr,tng"},
    alias("af", 2, "autoformat"),
    {"format", 1, "<format> <expr>", "Print a value as printf would; may be repeated"},
    {"print-format", 2, "<file>", "Take the table's columns from a file"},
    {"long", 1, "", "Print whole ads", "long|new|json|jsonl|xml"},
    {"json", 2, "", "Print whole ads as a JSON array"},
    {"jsonl", 5, "", "Print whole ads as JSON, one a line"},
    {"xml", 1, "", "Print whole ads as XML"},
    {"attributes", 2, "<a,b,c>", "Of whole ads, print only these attributes"},
    {"limit", 3, "<count>", "Print this many ads at most"},
    {"wide", 1, "", "Do not cut lines to the terminal, or cut them to this width", "width"},
    {"expert", 1},
});

/// Prints a listing's ads in the form that `output_flags` ask for.
class AdPrinter {
 public:
  /// `standard` is the table to print if they ask for none. Throws UsageError; prints nothing yet.
  AdPrinter(const CommandLine& line, Layout standard);

  /// Whether the flags ask for a form of their own.
  static bool is_customised(const CommandLine& line);

  bool wants_title() const { return form_ == Form::table && layout_.has_title; }
  bool wants_summary() const { return form_ == Form::table && layout_.has_summary; }
  bool prints_json() const { return form_ == Form::json; }
  std::size_t count() const { return count_; }
  bool is_full() const { return count_ >= limit_; }

  Reads reads() const;

  /// Returns false if the ad is left out, by the limit or by the layout's filter.
  bool add(const classad::Ad& ad);
  void finish();

 private:
  enum class Form { table, long_form, new_syntax, json, json_lines, xml };

  static Form form_of(const CommandLine& line);
  void print_row(const classad::Ad& ad);
  void print_whole(const classad::Ad& ad) const;

  Form form_;
  Layout layout_;
  Table table_;
  std::vector<std::string> attributes_;
  std::size_t limit_;
  std::size_t count_ = 0;
  std::vector<classad::Ad> to_sort_;
};

/// What -limit says; without it, more than there can be.
std::size_t limit_of(const CommandLine& line);

/// Where -wide has lines cut; without it, `standard`. 0 is nowhere.
std::size_t line_limit_of(const CommandLine& line, std::size_t standard);

}  // namespace roost::condor
