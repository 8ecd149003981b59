// Makes a graph for the files whose own header has no builder, or defines all of heddle.

#include <heddle/heddle.hpp>

heddle::graph make_graph() {
  const heddle::token state{"state"};
  heddle::builder b;
  b.task("write", state.write());
  b.task("read", state.read());
  return b.build();
}
