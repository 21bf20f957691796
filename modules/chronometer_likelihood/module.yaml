name: chronometer_likelihood
version: "0.2.0"
purpose: Gaussian likelihood of cosmic-chronometer H(z) data
interface: sniagp_chronometer_likelihood.py
attribution: [The sniagp developers]
rules: BSD 2-clause licence
cite:
    - Moresco et al. 2020, arXiv:2003.07362
assumptions:
    - Gaussian errors
explanation: >
    Compares distances/h with the measurements. It cannot share a pipeline with a chronometer_gp that uses
    the same points.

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
    like_name:
        meaning: The name of the likelihood in the block
        type: str
        default: chronometers
    allow_overlap:
        meaning: Accept data that another module of the pipeline seems to count too
        type: bool
        default: false

inputs:
    distances:
        z:
            meaning: Redshift, increasing, reaching the data
            type: real 1d
            default:
        h:
            meaning: H / c, 1/Mpc
            type: real 1d
            default:

outputs:
    likelihoods:
        <like_name>_like:
            meaning: ln L = -(chi2 + log_det) / 2
            type: real
    data_vector:
        <like_name>_chi2:
            meaning: Chi-square
            type: real
        <like_name>_log_det:
            meaning: Log-determinant of the covariance
            type: real
        <like_name>_n:
            meaning: Rows used
            type: int
