// A network from a GraphML, GML or node-link JSON file. docs/topologies.md says what is read.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "triode/emu_core/fabric/shapes.hpp"

namespace triode {

struct GraphFile {
  static constexpr ByteSize largest = mebibytes(32);

  struct Vertex {
    std::string id;    // the file's
    std::string name;  // ours
    bool is_host = false;
    std::size_t component = 0;  // from 0, in the order of their first nodes
  };

  // All of the file's links between two nodes, as one.
  struct Edge {
    std::size_t from;
    std::size_t to;
    BitRate rate;
    std::optional<Duration> delay;
    std::optional<double> kilometres;
  };

  // A link with no speed gets `usual_rate`. Throws an InputError.
  static GraphFile read(const std::filesystem::path& path, BitRate usual_rate);

  // With so many new hosts on each switch. A link of unknown length has the pattern's delay.
  [[nodiscard]] Topology topology(const Pattern& pattern, std::size_t hosts_per_switch,
                                  std::optional<Duration> delay_per_km) const;

  std::string format;
  std::vector<Vertex> nodes;
  std::vector<Edge> links;
  std::size_t components = 0;
  std::size_t self_loops = 0;
  std::size_t parallel_links = 0;  // beyond the first between two nodes
  std::size_t links_with_no_speed = 0;
  std::size_t uneven_links = 0;  // with another speed each way
  std::vector<std::string> warnings;
};

}  // namespace triode
