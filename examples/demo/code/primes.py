"""The sieve of Eratosthenes."""


def primes_below(limit: int) -> list[int]:
    is_prime = [True] * limit
    found = []
    for number in range(2, limit):
        if is_prime[number]:
            found.append(number)
            for multiple in range(number * number, limit, number):
                is_prime[multiple] = False
    return found


if __name__ == "__main__":
    print(primes_below(100))
