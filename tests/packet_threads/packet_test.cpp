#include <rapidcheck.h>

#include "tests/support/bench_switch.hpp"
#include "tests/support/check.hpp"

namespace triode::test {
namespace {

std::size_t up_to(std::size_t max) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<std::size_t>(0, max + 1));
}

Octets any_bytes(std::size_t size) {
  return *rc::gen::container<Octets>(size, rc::gen::resize(100, rc::gen::nonZero<std::uint8_t>()));
}

Octets walked(PacketThread& thread, std::size_t offset, std::size_t piece_size) {
  Octets seen;
  thread.walk_packet(
      offset, [&](Bytes piece) { seen.insert(seen.end(), piece.begin(), piece.end()); },
      piece_size);
  return seen;
}

TEST_CASE("a thread has the head, and pays an XTXN for each piece of the tail") {
  for (const auto& [size, head, xtxns] :
       {std::array{225U, 225U, 0U}, {226U, 192U, 1U}, {192U + 640U, 192U, 10U}}) {
    BenchSwitch box{2, xtxns_taking(1us)};
    std::size_t head_size = 0;
    Octets whole;
    box.run([&](PacketThread& thread) {
      head_size = thread.head().size();
      whole = walked(thread, 0, 64);
      return consume();
    });
    box.receive(1, counting(size));
    box.clock.run_for(1ms);
    CHECK(head_size == head);
    CHECK(whole == counting(size));
    CHECK(box.xtxns() == xtxns);
  }
}

// An edit, as the thread makes it and as a vector of bytes does.
using Edit = std::function<void(PacketThread&)>;

Edit any_edit(Octets& model) {
  const std::size_t offset = up_to(up_to(1) == 0 ? model.size() : std::min(model.size(), 240UL));
  const std::size_t size = up_to(std::min(model.size() - offset, 300UL));
  const auto place = model.begin() + static_cast<std::ptrdiff_t>(offset);
  const std::size_t kind = up_to(3);
  if (kind == 0) {
    const Octets bytes = any_bytes(size);
    std::ranges::copy(bytes, place);
    return [=](PacketThread& thread) { thread.write_packet(offset, bytes); };
  }
  if (kind == 1) {
    const Octets bytes = any_bytes(up_to(100));
    model.insert(place, bytes.begin(), bytes.end());
    return [=](PacketThread& thread) { thread.grow(offset, bytes); };
  }
  if (kind == 2) {
    model.erase(place, place + static_cast<std::ptrdiff_t>(size));
    return [=](PacketThread& thread) { thread.shrink(offset, size); };
  }
  if (!model.empty()) model.front() ^= 0xFFU;
  return [](PacketThread& thread) {
    const MutableBytes head = thread.edit_head();
    if (thread.size() > 0) head.front() ^= 0xFFU;
  };
}

TEST_CASE("a packet is edited as a vector is, and each copy stays as it was taken") {
  CHECK(rc::check([] {
    const Octets original = counting(up_to(up_to(1) == 0 ? 300 : 2000));
    Packets stages{original};
    std::vector<Edit> edits;
    for (std::size_t left = up_to(8); left > 0; --left) {
      stages.push_back(stages.back());
      edits.push_back(any_edit(stages.back()));
    }
    const bool copies = up_to(1) == 1;

    BenchSwitch box{3, {.timing = up_to(1) == 1 ? Timing::chip : Timing::fast}};
    Packets seen;
    box.run([&](PacketThread& thread) {
      for (const Edit& edit : edits) {
        if (copies) thread.emit(Port{3}, thread.copy());
        seen.push_back(walked(thread, 0, 100));
        edit(thread);
      }
      return forward(Port{2});
    });
    box.receive(1, original);
    box.clock.run_for(1s);
    RC_ASSERT(box.take(2) == Packets{stages.back()});
    stages.pop_back();
    RC_ASSERT(seen == stages);
    RC_ASSERT(box.take(3) == (copies ? stages : Packets{}));
  }));
}

TEST_CASE("a head that is shrunk to nothing fills again from the tail") {
  BenchSwitch box{1};
  Octets head;
  box.run([&](PacketThread& thread) {
    thread.shrink(0, 192);
    head.assign(thread.head().begin(), thread.head().end());
    return consume();
  });
  const Octets packet = counting(1000);
  box.receive(1, packet);
  CHECK(head == Octets{packet.begin() + 192, packet.begin() + 384});
}

TEST_CASE("a small header goes in and out with no XTXN") {
  BenchSwitch box{2, xtxns_taking(1us)};
  box.run([](PacketThread& thread) {
    thread.grow(12, joined({vlan_tag(5), vlan_tag(7)}));
    thread.shrink(12, 4);
    return forward(Port{2});
  });
  box.receive(1, ethernet(1, 2, 0x88B5, counting(1400)));
  CHECK(box.take(2) == Packets{ethernet(1, 2, 0x88B5, counting(1400), vlan_tag(7))});
  CHECK(box.xtxns() == 0);
}

TEST_CASE("fixed checksums are those of a packet that was built as it now is") {
  for (const Sum sum : {Sum::right, Sum::unfinished, Sum::none}) {
    for (const std::size_t size : {1U, 100U, 1401U}) {
      BenchSwitch box{2};
      box.run([&](PacketThread& thread) {
        thread.write_packet(6, mac_of(7));
        thread.write_packet(26, ip_of(7));
        thread.write_packet(thread.size() - 1, Octets{0x5A});
        thread.fix_checksums();
        return forward(Port{2});
      });
      Octets payload = counting(size);
      box.receive(1, udp_frame(1, 2, payload, sum));
      payload.back() = 0x5A;
      CHECK(box.take(2) == Packets{udp_frame(7, 2, payload, sum)});
    }
  }
}

TEST_CASE("a right checksum that looks unfinished is kept right") {
  const auto with_word = [](std::uint8_t from, std::uint64_t word, Sum sum = Sum::right) {
    return udp_frame(from, 2, big_endian(word, 2), sum);
  };
  std::uint64_t word = 0;
  while (with_word(1, word) != with_word(1, word, Sum::unfinished)) ++word;
  BenchSwitch box{2};
  box.run([](PacketThread& thread) {
    thread.write_packet(6, mac_of(7));
    thread.write_packet(26, ip_of(7));
    thread.fix_checksums();
    return forward(Port{2});
  });
  box.receive(1, with_word(1, word));
  CHECK(box.take(2) == Packets{with_word(7, word)});
}

TEST_CASE("a first fragment's checksum is fixed for the whole datagram") {
  const auto first_fragment = [](std::uint8_t from) {
    const Octets whole = udp_frame(from, 2, counting(3000));
    Octets packet = ipv4(from, 2, 17, {whole.begin() + 34, whole.begin() + 34 + 1480});
    packet[6] = 0x20;  // more fragments follow
    packet[10] = packet[11] = 0;
    const Octets sum = big_endian(0xFFFFU - ones_complement_sum(std::span{packet}.first(20)), 2);
    std::ranges::copy(sum, packet.begin() + 10);
    return ethernet(1, 2, 0x0800, packet);
  };
  BenchSwitch box{2};
  box.run([](PacketThread& thread) {
    thread.write_packet(26, ip_of(7));
    thread.fix_checksums();
    return forward(Port{2});
  });
  box.receive(1, first_fragment(1));
  CHECK(box.take(2) == Packets{first_fragment(7)});
}

TEST_CASE("fields of every kind of number are in network byte order") {
  const Octets bytes{0xC0, 0x20, 0, 0};
  CHECK(Field<std::int16_t>{0}.get(bytes) == -16'352);
  CHECK(Field<float>{0}.get(bytes) == -2.5F);
  CHECK(Field<EtherType>{0}.get(Octets{8, 6}) == EtherType::arp);
}

TEST_CASE("fixing checksums leaves other packets alone") {
  BenchSwitch box{2};
  box.run([](PacketThread& thread) {
    thread.fix_checksums();
    return forward(Port{2});
  });
  const Packets others{{},
                       counting(13),
                       ethernet(1, 2, 0x86DD, counting(400)),
                       ethernet(1, 2, 0x0800, ipv4(1, 2, 47, counting(400)))};
  for (const Octets& frame : others) box.receive(1, frame);
  CHECK(box.take(2) == others);
}

TEST_CASE("a packet goes to many ports, and new ones follow it") {
  BenchSwitch box{4};
  box.run([](PacketThread& thread) {
    thread.emit(Destination::all_but(Port{2}), Octets{9});
    thread.emit(Port{1}, thread.frames().frame(Octets{8}, thread.part(1, 2)));
    return flood_except(thread.port());
  });
  box.receive(1, {1, 2, 3});
  CHECK(box.take(1) == Packets{{9}, {8, 2, 3}});
  CHECK(box.take(2) == Packets{{1, 2, 3}});
  CHECK(box.take(4) == Packets{{1, 2, 3}, {9}});
}

TEST_CASE("a frame that is emitted for later leaves at its time, and only so many can wait") {
  BenchSwitch bench{2};
  bench.run([](PacketThread& thread) {
    const Time time = thread.now() + std::chrono::microseconds{thread.head().front()};
    return thread.emit_at(time, Port{2}, thread.copy()) ? consume() : drop("no_room");
  });
  for (const Octets& frame : Packets{{9, 1}, {5, 2}, {5, 3}}) bench.receive(1, frame);
  bench.clock.run_for(5us - 1ns);
  CHECK(bench.take(2).empty());
  bench.clock.run_for(1ns);
  CHECK(bench.take(2) == Packets{{5, 2}, {5, 3}});
  CHECK(bench.core.is_busy());
  bench.clock.run_for(4us);
  CHECK(bench.take(2) == Packets{{9, 1}});
  CHECK(!bench.core.is_busy());

  for (int i = 0; i < 260; ++i) bench.receive(1, Octets(max_frame_size - Frame::max_headers, 1));
  CHECK(bench.dropped("no_room") == 4);
}

}  // namespace
}  // namespace triode::test
