from concurrent.futures import ThreadPoolExecutor

import cv2
from scenes import portraits
from threadpoolctl import threadpool_info

from subface import compare
from subface.parallel import ordered_map


def threads():
    return [cv2.getNumThreads(), *(pool["num_threads"] for pool in threadpool_info())]


def test_a_batch_may_be_finished_by_another_thread():
    before = threads()
    results = ordered_map(abs, range(0, -50, -1), total=50, jobs=2)
    assert next(results) == 0
    assert cv2.getNumThreads() == 1
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(list, results).result() == list(range(1, 50))
    assert threads() == before


def test_calls_that_overlap_leave_the_libraries_threads_as_they_were():
    photos = portraits("Ada")
    compare(*photos[:2], cropped=True)
    before = threads()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda photo: compare(photo, photos[0], cropped=True), photos))
    assert threads() == before
