# A switch that aggregates, and three hosts. CI does not run this file.
#
#   docker build -t triode .
#   sudo containerlab deploy -t examples/triode.clab.yml
#   for n in 0 1 2; do
#     docker exec clab-triode-h$((n + 1)) triode worker --root 10.0.0.254 --rank $n &
#   done
name: triode

topology:
  defaults:
    kind: linux
    image: triode
  nodes:
    switch:
      # Containerlab lays the links after it has started the containers.
      cmd: triode run -c examples/switch.toml -i 1@eth1 -i 2@eth2 -i 3@eth3 --wait 2min
    h1:
      exec: ["ip address add 10.0.0.1/24 dev eth1"]
    h2:
      exec: ["ip address add 10.0.0.2/24 dev eth1"]
    h3:
      exec: ["ip address add 10.0.0.3/24 dev eth1"]
  links:
    - endpoints: ["switch:eth1", "h1:eth1"]
    - endpoints: ["switch:eth2", "h2:eth1"]
    - endpoints: ["switch:eth3", "h3:eth1"]
