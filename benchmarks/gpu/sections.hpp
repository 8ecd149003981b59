#pragma once

namespace bench {

void replay();
void update();
void share();
void swap_steps();
void swap_calls();
void bandwidth();

}  // namespace bench
