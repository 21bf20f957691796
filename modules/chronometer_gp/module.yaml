name: chronometer_gp
version: "0.2.0"
purpose: Distances from cosmic chronometers, with no cosmological model
interface: sniagp_chronometer_gp.py
attribution: [The sniagp developers]
rules: BSD 2-clause licence
cite:
    - Rana 2025, arXiv:2509.19494
    - Moresco et al. 2020, arXiv:2003.07362
assumptions:
    - Flat space
    - H(z) is a zero-mean squared-exponential Gaussian process
explanation: >
    Writes one realisation of H(z) and its distances, chosen by the quantiles u_1, u_2, and so on, or with
    mean_only their mean and covariance. docs/evolution.md has the method.

params:
    covariance:
        meaning: Where the correlated systematics apply - moresco (the default; rows flagged in the column moresco15), all, or diagonal for none
        type: str
        default:
    data_file:
        meaning: Your own table of z, H and its error, in km/s/Mpc
        type: str
        default:
    columns:
        meaning: Names, in order, for a data_file with no header; later columns are ignored
        type: str
        default:
    covmat_file:
        meaning: Its covariance, in place of the option covariance
        type: str
        default:
    covmat_kind:
        meaning: What covmat_file holds - total, systematic (the error column is added) or inverse
        type: str
        default: total
    zmax:
        meaning: The last redshift of the grid, at most 10
        type: real
        default: 2.4
    nz:
        meaning: Points in the grid, evenly spaced in ln(1 + z)
        type: int
        default: 120
    modes:
        meaning: Eigenmodes to sample. By default 5, which must hold 99.8% of the variance
        type: int
        default:
    mean_only:
        meaning: Read no parameters, and write the mean and its errors
        type: bool
        default: false
    draws:
        meaning: Monte Carlo draws for mean_only
        type: int
        default: 2000
    seed:
        meaning: Their seed
        type: int
        default: 0
    allow_overlap:
        meaning: Accept data that another module of the pipeline seems to count too
        type: bool
        default: false

inputs:
    chronometer_gp:
        u_<mode>:
            meaning: Quantile of each mode, from 0 to 1. Unused with mean_only
            type: real
            default:
    cosmological_parameters:
        omega_k:
            meaning: Must be 0
            type: real
            default: 0.0

outputs:
    distances:
        z:
            meaning: Redshift, from 0
            type: real 1d
        a:
            meaning: Scale factor
            type: real 1d
        d_a:
            meaning: Angular diameter distance, Mpc
            type: real 1d
        d_m:
            meaning: Transverse comoving distance, Mpc
            type: real 1d
        d_l:
            meaning: Luminosity distance, Mpc
            type: real 1d
        d_c:
            meaning: Line-of-sight comoving distance, Mpc
            type: real 1d
        d_v:
            meaning: Volume-averaged distance, Mpc
            type: real 1d
        h:
            meaning: H / c, 1/Mpc
            type: real 1d
        mu:
            meaning: Distance modulus; -inf at z = 0
            type: real 1d
        unphysical:
            meaning: Written only if H stops being real and positive. It is 0 up to that redshift, and grows beyond it
            type: real 1d
    cosmological_parameters:
        hubble:
            meaning: H0 in km/s/Mpc, if it was not given
            type: real
        h0:
            meaning: H0 / 100, if it was not given
            type: real
    chronometer_gp:
        z:
            meaning: Redshift. This section is written only with mean_only
            type: real 1d
        h:
            meaning: Mean H, km/s/Mpc
            type: real 1d
        h_error:
            meaning: Its error
            type: real 1d
        d_l:
            meaning: Luminosity distance of the mean mu, Mpc
            type: real 1d
        d_l_error:
            meaning: Its error
            type: real 1d
        mu:
            meaning: Mean distance modulus
            type: real 1d
        mu_error:
            meaning: Its error
            type: real 1d
        mu_covariance:
            meaning: Its covariance, mag^2
            type: real 2d
        mu_extra_covariance:
            meaning: What the uncertainty of sigma_f and length would add to mu_covariance
            type: real 2d
        sigma_f:
            meaning: Amplitude of the kernel, km/s/Mpc
            type: real
        length:
            meaning: Its length in redshift
            type: real
        data_z:
            meaning: Redshifts of the data
            type: real 1d
        data_h:
            meaning: Measured H
            type: real 1d
        data_h_error:
            meaning: Its total error
            type: real 1d
