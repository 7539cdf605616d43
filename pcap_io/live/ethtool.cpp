#include "triode/pcap_io/live/ethtool.hpp"

#include <fmt/format.h>
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <cstring>
#include <vector>

#include "triode/emu_core/diagnostics.hpp"

namespace triode {
namespace {

// The kernel's structs end in arrays of any length, so they are laid out here as runs of words.
using Words = std::vector<std::uint32_t>;

constexpr std::size_t word_bits = 32;

bool ethtool_ioctl(const InterfaceProbe& probe, const std::string& interface, void* data) {
  ifreq request = ifreq_for(interface);
  request.ifr_data = static_cast<char*>(data);
  return probe.ask(SIOCETHTOOL, request);
}

// The names of the interface's features, in the order of their bits.
std::vector<std::string> feature_names(const InterfaceProbe& probe, const std::string& interface) {
  Words counting{ETHTOOL_GSSET_INFO, 0, 1U << ETH_SS_FEATURES, 0, 0};
  if (!ethtool_ioctl(probe, interface, counting.data())) return {};
  const std::uint32_t count = counting.back();

  constexpr std::size_t name_words = ETH_GSTRING_LEN / sizeof(std::uint32_t);
  Words strings{ETHTOOL_GSTRINGS, ETH_SS_FEATURES, count};
  const std::size_t first = strings.size();
  strings.resize(first + (count * name_words));
  if (!ethtool_ioctl(probe, interface, strings.data())) return {};
  std::vector<std::string> names;
  for (std::size_t at = first; at < strings.size(); at += name_words) {
    const char* name = reinterpret_cast<const char*>(&strings[at]);
    names.emplace_back(name, ::strnlen(name, ETH_GSTRING_LEN));
  }
  return names;
}

// Two words of header, and then a block for each 32 features.
template <class Block>
class FeatureRequest {
 public:
  FeatureRequest(std::uint32_t command, std::size_t features)
      : words_{command, static_cast<std::uint32_t>((features + word_bits - 1) / word_bits)} {
    words_.resize(2 + (words_[1] * block_words));
  }

  void* data() { return words_.data(); }
  // `member` is an offset within the block.
  std::uint32_t& word_for(std::size_t feature, std::size_t member) {
    return words_[2 + (feature / word_bits * block_words) + (member / sizeof(std::uint32_t))];
  }

 private:
  static constexpr std::size_t block_words = sizeof(Block) / sizeof(std::uint32_t);

  Words words_;
};

std::uint32_t bit_for(std::size_t feature) { return 1U << (feature % word_bits); }

}  // namespace

DriverInfo driver_of(const InterfaceProbe& probe, const std::string& interface) {
  ethtool_drvinfo about{.cmd = ETHTOOL_GDRVINFO};
  if (!ethtool_ioctl(probe, interface, &about)) return {};
  return {.name = std::data(about.driver), .bus = std::data(about.bus_info)};
}

std::set<std::string> active_features(const InterfaceProbe& probe, const std::string& interface) {
  const std::vector<std::string> names = feature_names(probe, interface);
  FeatureRequest<ethtool_get_features_block> request{ETHTOOL_GFEATURES, names.size()};
  if (!ethtool_ioctl(probe, interface, request.data())) return {};
  std::set<std::string> active;
  for (std::size_t feature = 0; feature < names.size(); ++feature) {
    const auto word = request.word_for(feature, offsetof(ethtool_get_features_block, active));
    if ((word & bit_for(feature)) != 0) active.insert(names[feature]);
  }
  return active;
}

bool turn_feature_off(const InterfaceProbe& probe, const std::string& interface,
                      const std::string& feature) {
  if (!active_features(probe, interface).contains(feature)) return false;
  const std::vector<std::string> names = feature_names(probe, interface);
  const auto number = static_cast<std::size_t>(std::ranges::find(names, feature) - names.begin());
  FeatureRequest<ethtool_set_features_block> request{ETHTOOL_SFEATURES, names.size()};
  if (number < names.size()) {
    request.word_for(number, offsetof(ethtool_set_features_block, valid)) = bit_for(number);
  }
  if (!ethtool_ioctl(probe, interface, request.data())) {
    throw_system_error(fmt::format("turn {} off on '{}'", feature, interface));
  }
  return true;
}

}  // namespace triode
