#include "triode/planning/graph_files/steiner_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <iterator>
#include <set>
#include <sstream>

#include "triode/platform/files/whole_file.hpp"
#include "triode/platform/formats/settings.hpp"

namespace triode {
namespace {

using planning::CopyGraph;
using Words = std::vector<std::string>;

constexpr std::uint64_t max_nodes = 100'000;
constexpr std::uint64_t max_edges = 1'000'000;
constexpr std::uint64_t max_terminals = 5000;
constexpr double max_weight = 1e9;

class SteinerReader {
 public:
  void read_line(const Words& words) {
    const std::string& key = words.front();
    if (key == "section") {
      if (!section_.empty()) throw InputError{"the section before has no END"};
      section_ = words.size() > 1 ? words[1] : "with no name";
    } else if (key == "end") {
      section_.clear();
    } else if (section_ == "graph" || section_ == "terminals") {
      read_entry(key, words);
    } else if (section_.empty() && key != "eof" && key != "33d32945") {
      throw InputError{
          "a SECTION was expected here; give a Steiner problem in the .gr or .stp format"};
    }
  }

  CopyGraph finish() {
    if (!section_.empty())
      throw InputError{"the last section has no END; the file may be cut short"};
    if (terminals_.empty()) throw InputError{"there are no terminals; add SECTION Terminals"};
    if (graph_.arcs.size() != 2 * edges_promised_ || terminals_.size() != terminals_promised_) {
      throw InputError{fmt::format("the file promises {} edges and {} terminals, and has {} and {}",
                                   edges_promised_, terminals_promised_, graph_.arcs.size() / 2,
                                   terminals_.size())};
    }
    graph_.source = terminals_.front();
    const std::set<std::size_t> others{terminals_.begin(), terminals_.end()};
    std::ranges::remove_copy(others, std::back_inserter(graph_.receivers), graph_.source);
    return std::move(graph_);
  }

 private:
  void read_entry(const std::string& key, const Words& words) {
    const auto is = [&](std::string_view name, std::size_t numbers) {
      return key == name && words.size() == 1 + numbers;
    };
    const auto count = [&](std::uint64_t max) {
      return parse_number<std::uint64_t>(words[1], {0, max});
    };
    if (is("nodes", 1) && graph_.budgets.empty()) {
      graph_.budgets.resize(count(max_nodes), CopyGraph::no_limit);
    } else if (is("edges", 1)) {
      edges_promised_ = count(max_edges);
    } else if (is("terminals", 1)) {
      terminals_promised_ = count(max_terminals);
    } else if (is("e", 3)) {
      const auto weight = parse_number<double>(words[3], {0, max_weight});
      graph_.arcs.push_back({vertex(words[1]), vertex(words[2]), weight});
      graph_.arcs.push_back({vertex(words[2]), vertex(words[1]), weight});
    } else if (is("t", 1)) {
      terminals_.push_back(vertex(words[1]));
    } else {
      throw InputError{
          "give `Nodes N` once, `Edges N`, `E from to weight`, `Terminals N` or `T node`"};
    }
  }

  [[nodiscard]] std::size_t vertex(const std::string& word) const {
    if (graph_.budgets.empty()) throw InputError{"`Nodes N` must come first"};
    return parse_number<std::uint64_t>(word, {1, graph_.budgets.size()}) - 1;
  }

  CopyGraph graph_;
  std::string section_;
  std::vector<std::size_t> terminals_;
  std::size_t edges_promised_ = 0;
  std::size_t terminals_promised_ = 0;
};

}  // namespace

CopyGraph read_steiner_file(const std::filesystem::path& path) {
  std::istringstream lines{boost::algorithm::to_lower_copy(read_text_file(path, mebibytes(32)))};
  SteinerReader reader;
  std::size_t number = 0;
  try {
    for (std::string line; std::getline(lines, line);) {
      ++number;
      if (line.size() > 4096) throw InputError{"a line holds at most 4096 bytes"};
      if (line.empty() || line.starts_with('#')) continue;
      std::istringstream rest{line};
      const Words words{std::istream_iterator<std::string>{rest}, {}};
      if (!words.empty()) reader.read_line(words);
    }
    return reader.finish();
  } catch (const InputError& error) {
    throw InputError{fmt::format("{}:{}: {}", path.string(), number, error.what())};
  }
}

}  // namespace triode
