// An IPv4 router, with the interfaces and routes of router.toml. A controller can change the
// routes.
//
// It forwards by the longest prefix, answers ping, finds its neighbours by ARP and forgets idle
// ones, and reports an expired or unroutable packet by ICMP. It holds no packet while ARP is under
// way, does not fragment, and does not limit the rate of its ICMP errors.
#include <charconv>
#include <iterator>
#include <map>
#include <set>
#include <sstream>
#include <stdexcept>
#include <triode/chip/firmware.hpp>

using namespace triode;
using namespace std::chrono_literals;

namespace {

struct Prefix {
  // Having this lets it be an option.
  static Prefix parse(std::string_view text) {
    const std::size_t slash = std::min(text.find('/'), text.size());
    const std::string_view digits = text.substr(std::min(slash + 1, text.size()));
    Prefix prefix{.address = Ipv4Address::parse(text.substr(0, slash))};
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), prefix.length);
    if (error != std::errc{} || end != digits.end() || prefix.length > 32) {
      throw std::invalid_argument{"give an address and a length, such as 10.0.1.0/24"};
    }
    return prefix;
  }

  [[nodiscard]] Prefix network() const {
    constexpr Field<std::uint32_t> number{0};
    Prefix masked = *this;
    const auto mask = static_cast<std::uint32_t>(UINT64_MAX << (32U - length));
    number.set(masked.address.octets, number.get(address.octets) & mask);
    return masked;
  }

  [[nodiscard]] bool contains(Ipv4Address other) const {
    return Prefix{other, length}.network().address == network().address;
  }

  friend std::string to_string(const Prefix& prefix) {
    return to_string(prefix.address) + "/" + std::to_string(prefix.length);
  }

  Ipv4Address address;
  std::uint8_t length = 0;
};

struct NextHop {
  // "port 2" or "port 2 via 10.0.2.1". Having this lets a controller write it.
  static NextHop parse(std::string_view text) {
    std::istringstream stream{std::string{text}};
    const std::vector<std::string> words{std::istream_iterator<std::string>{stream}, {}};
    const bool has_gateway = words.size() == 4 && words[2] == "via";
    if ((words.size() != 2 && !has_gateway) || words[0] != "port")
      throw std::invalid_argument{"give `port N`, or `port N via ADDRESS`"};
    return {.port = Options::parse<Port>(words[1]),
            .gateway = has_gateway ? std::optional{Ipv4Address::parse(words[3])} : std::nullopt};
  }

  Port port;
  std::optional<Ipv4Address> gateway;  // none on a network of our own

  friend std::string to_string(const NextHop& hop) {
    return "port " + std::to_string(hop.port.value()) +
           (hop.gateway ? " via " + to_string(*hop.gateway) : "");
  }
};

SwitchAddress address_on(const Prefix& interface) {
  return {.ip = interface.address, .mac = MacAddress::derived_from(interface.address)};
}

class Router : public Program {
 public:
  Router(Chip& chip, const Options& options)
      : routes_{chip.hash_table<Prefix, NextHop>("routes", 262'144)},
        neighbours_{chip.hash_table<Ipv4Address, MacAddress>("neighbours", 4096)} {
    for (const Options& interface : options.tables("interface")) {
      const auto port = interface.require<Port>("port");
      const auto address = interface.require<Prefix>("address");
      if (std::ranges::count(chip.ports(), port) == 0 ||
          !interfaces_.emplace(port, address).second) {
        interface.fail("port", "give a port that the switch has, and each only once");
      }
      add_route(chip, address, {.port = port});
    }
    if (interfaces_.empty()) options.fail("interface", "add a [[program.interface]] for each port");

    for (const Options& route : options.tables("route")) {
      const auto gateway = route.require<Ipv4Address>("via");
      const auto way_out = std::ranges::find_if(
          interfaces_, [&](const auto& interface) { return interface.second.contains(gateway); });
      if (way_out == interfaces_.end()) route.fail("via", "this is on no interface's network");
      add_route(chip, route.require<Prefix>("to"), {.port = way_out->first, .gateway = gateway});
    }
    chip.allow_writes(routes_, [this](const Prefix& to, const NextHop& hop) { admit(to, hop); });
    chip.sweep(neighbours_, {.period = options.get("arp_ageing", 60s)},
               [this](Thread& thread, std::size_t slot) { thread.age(neighbours_, slot); });
  }

  Verdict on_packet(PacketThread& thread) override {
    const auto interface = interfaces_.find(thread.port());
    if (interface == interfaces_.end()) return drop("no_interface");
    const SwitchAddress self = address_on(interface->second);
    const auto ethernet = EthernetView::parse(thread.head());
    if (!ethernet || ethernet->tags().count() > 0) return drop("not_ipv4");

    if (const auto arp = ArpView::parse(*ethernet)) {
      if (arp->target_ip() != self.ip) return drop("not_for_us");
      if (interface->second.contains(arp->sender_ip())) {
        thread.insert(neighbours_, arp->sender_ip(), arp->sender_mac());
      }
      return arp->is_request() ? respond(thread, *ethernet, self).value_or(consume()) : consume();
    }
    const auto ip = Ipv4View::parse(*ethernet);
    if (!ip) return drop("not_ipv4");
    if (ethernet->destination() != self.mac) return drop("not_for_us");
    if (!ip->header_is_intact()) return drop("bad_checksum");
    if (!ip->source().is_unicast() || !ip->destination().is_unicast()) return drop("not_unicast");

    for (const auto& [port, own] : interfaces_) {
      if (own.address != ip->destination()) continue;
      return respond(thread, *ethernet, {.ip = own.address, .mac = self.mac}).value_or(consume());
    }
    return route(thread, *ethernet, *ip, self);
  }

 private:
  void add_route(Chip& chip, const Prefix& to, const NextHop& hop) {
    lengths_.insert(to.length);
    chip.control([&](Thread& thread) {
      if (!thread.insert(routes_, to.network(), hop)) throw std::length_error{"too many routes"};
    });
  }

  void admit(const Prefix& to, const NextHop& hop) {
    if (to.address != to.network().address)
      throw std::invalid_argument{"give the network's own address, " + to_string(to.network())};
    const auto way_out = interfaces_.find(hop.port);
    if (way_out == interfaces_.end()) throw std::invalid_argument{"that port has no interface"};
    if (hop.gateway && !way_out->second.contains(*hop.gateway))
      throw std::invalid_argument{"the gateway is not on that port's network"};
    lengths_.insert(to.length);
  }

  // One look-up for each length in use, longest first. A chip would walk a trie.
  std::optional<NextHop> longest_match(Thread& thread, Ipv4Address destination) const {
    for (const std::uint8_t length : lengths_) {
      if (auto hop = thread.peek(routes_, Prefix{destination, length}.network())) return hop;
    }
    return std::nullopt;
  }

  Verdict route(PacketThread& thread, const EthernetView& ethernet, const Ipv4View& ip,
                const SwitchAddress& self) const {
    if (ip.time_to_live() <= 1) {
      report(thread, ethernet, ip, self, IcmpView::Type::time_exceeded);
      return drop("ttl_expired");
    }
    const auto hop = longest_match(thread, ip.destination());
    if (!hop) {
      report(thread, ethernet, ip, self, IcmpView::Type::unreachable);
      return drop("no_route");
    }
    const SwitchAddress way_out = address_on(interfaces_.at(hop->port));
    const Ipv4Address neighbour = hop->gateway.value_or(ip.destination());
    // A peek, so that an entry ages however much we send, and a changed address is found again.
    const auto mac = thread.peek(neighbours_, neighbour);
    if (!mac) {
      ask_by_arp(thread, hop->port, way_out, neighbour);
      return drop("no_neighbour");
    }

    const MutableBytes head = thread.edit_head();
    EthernetView::destination_field.set(head, *mac);
    EthernetView::source_field.set(head, way_out.mac);
    const MutableBytes header = head.subspan(ethernet.header_size(), ip.header_size());
    Ipv4View::time_to_live_field.set(header, static_cast<std::uint8_t>(ip.time_to_live() - 1));
    Ipv4View::checksum_field.set(header, 0);
    Ipv4View::checksum_field.set(header, Checksum{}.add(header).field());
    return forward(hop->port);
  }

  // An ICMP error quotes the packet's header and eight bytes more. None is sent about a fragment,
  // or about ICMP other than a ping, so that errors cannot breed.
  static void report(PacketThread& thread, const EthernetView& ethernet, const Ipv4View& ip,
                     const SwitchAddress& self, IcmpView::Type type) {
    const auto icmp = IcmpView::parse(ip);
    if (ip.is_fragment() || (icmp && icmp->type() != IcmpView::Type::echo_request)) return;
    const Bytes packet = ethernet.payload();
    const Bytes quoted = packet.first(std::min(packet.size(), ip.header_size() + 8));

    HeaderWriter frame{{.from = {.mac = self.mac, .ip = self.ip},
                        .to = {.mac = ethernet.source(), .ip = ip.source()}},
                       EtherType::ipv4};
    frame.add_ipv4(IpProtocol::icmp, IcmpView::size + quoted.size());
    const MutableBytes error = frame.add(IcmpView::size + quoted.size());
    IcmpView::type_field.set(error, static_cast<std::uint8_t>(type));
    std::ranges::copy(quoted, error.subspan(IcmpView::size).begin());
    IcmpView::checksum_field.set(error, Checksum{}.add(error).field());
    thread.emit(thread.port(), frame.bytes());
  }

  // Only the control plane changes these two, so threads may read them with no XTXN.
  std::map<Port, Prefix> interfaces_;
  std::set<std::uint8_t, std::greater<>> lengths_;

  HashTable<Prefix, NextHop> routes_;
  HashTable<Ipv4Address, MacAddress> neighbours_;
};

}  // namespace

TRIODE_PROGRAM("router", Router)
