"""The command line of the simulations."""

import multiprocessing


def main(failure_of, first, stop=None):
    """Replays one seed, or runs a range of them on all cores."""
    if stop is None:
        return failure_of(first, print)
    failed = 0
    with multiprocessing.Pool() as pool:
        for done, failure in enumerate(pool.imap(failure_of, range(first, stop), chunksize=10), 1):
            if failure:
                failed += 1
                print(failure, flush=True)
            if done % 5000 == 0 or done == stop - first:
                print(f"{failed} of {done} runs failed", flush=True)
    return bool(failed)
