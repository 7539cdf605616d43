// A network from a GraphML, GML or node-link JSON file. docs/planning/topologies.md says what is
// read.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "triode/planning/topology/shapes.hpp"

namespace triode {

struct GraphFile {
  static constexpr ByteSize max_size = mebibytes(32);

  struct Vertex {
    std::string id;    // as in the file
    std::string name;  // in the topology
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

  // A link with no speed gets `default_rate`. Throws an InputError.
  static GraphFile read(const std::filesystem::path& path, BitRate default_rate);

  // Adds `hosts_per_switch` hosts to each switch. A link of unknown length gets the default delay.
  [[nodiscard]] Topology topology(const TopologyDefaults& defaults, std::size_t hosts_per_switch,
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
