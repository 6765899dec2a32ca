"""The olive is lost in the middle of eyeblink training. What becomes of the blink?"""

import triloop


def lose_the_olive(circuit):
    return circuit.from_trial(40, lambda later: later.lesion("olive"))


protocol = triloop.get_protocol("eyeblink").adapted(lose_the_olive, name="olive-lesion")

if __name__ == "__main__":
    triloop.main(protocol)
